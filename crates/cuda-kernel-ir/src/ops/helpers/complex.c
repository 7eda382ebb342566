// Functions of one complex number. The twin is maths/complex.rs.

$T $sqrt($T z) {
    const $R size = fabs(z.x) + fabs(z.y);
    const $R scale = size > $ROOT ? 1 / $RESCALE : size < 1 / $ROOT ? $RESCALE : 1;
    const $R back = size > $ROOT ? $RESCALE_ROOT : size < 1 / $ROOT ? 1 / $RESCALE_ROOT : 1;
    const $R across = fabs(z.x) * scale;
    const $R most = $real_sqrt(0.5f * (across + $real_hypot(across, z.y * scale))) * back;
    const $R least = most == 0 ? 0 : $real_div(fabs(z.y), most + most);
    if (fabs(z.y) > $MAX) return $MAKE(fabs(z.y), z.y);
    return z.x < 0 ? $MAKE(least, copysign(most, z.y)) : $MAKE(most, copysign(least, z.y));
}

$T $times_exp($T z, $R x) {
    if (x > $STEEP) return $MAKE($real_times_steep_exp(z.x, 1, x), $real_times_steep_exp(z.y, 1, x));
    const $R size = exp(x);
    return $MAKE(z.x * size, z.y * size);
}

$T $exp($T z) {
    if (fabs(z.x) > $MAX && !isfinite(z.y)) return z.x > 0 ? $MAKE(z.x, $NAN) : $MAKE(($R)0, ($R)0);
    const $T w = $times_exp($MAKE(cos(z.y), sin(z.y)), z.x);
    return $MAKE(w.x, z.y == 0 ? z.y : w.y);
}

$RARE $R $far_ln($R x, $R y) {
    const int shift = x < 1 ? -64 : 1;
    return fma(($R)shift, $LN_2.x, log($real_hypot(ldexp(x, -shift), ldexp(y, -shift))));
}

$T $ln($T z) {
    const $R a = fabs(z.x), b = fabs(z.y), x = a < b ? b : a, y = a < b ? a : b;
    $R square = fma(x, x, y * y), lost = 0;
    if (square >= 0.5f && square <= 2) {
        const $W rise = $real_wide_product(y, y), run = $real_wide_plus($real_wide_product(x, x), -1);
        const $R excess = $real_wide_plus($real_wide_plus(run, rise.x), rise.y).x;
        square = 1 + excess;
        lost = (excess - (square - 1)) * (2 - square);
    }
    const $R size = square >= $TINY && square <= $MAX ? 0.5f * (log(square) + lost) : $far_ln(x, y);
    return $MAKE(size, atan2(z.y, z.x));
}

$T $exp_m1($T z) {
    const $T w = $exp(z);
    const $R s = sin(0.5f * z.y), fall = 2 * s * s, rise = expm1(z.x);
    return $MAKE(fabs(z.x) < 1 ? fma(rise, 1 - fall, -fall) : w.x - 1, w.y);
}

$T $ln_1p($T z) {
    const $T w = $ln($MAKE(1 + z.x, z.y));
    if (!(fabs(z.x) < 0.5f && fabs(z.y) < 1)) return w;
    return $MAKE(0.5f * log1p(fma(z.y, z.y, fma(z.x, z.x, 2 * z.x))), w.y);
}

$T $log($T z, $W factor) {
    const $T w = $ln(z);
    return $MAKE(w.x * factor.x, w.y * factor.x);
}

$T $sign($T z) {
    if ($is_infinite(z)) return isfinite(z.x) || isfinite(z.y) ? $direction(z) : $MAKE($NAN, $NAN);
    const $R size = fabs(z.x) + fabs(z.y), scale = size > $MAX ? 0.5f : size < 1 / $ROOT ? $RESCALE : 1;
    const $R x = z.x * scale, y = z.y * scale, length = $real_hypot(x, y);
    return size == 0 ? z : $MAKE($real_div(x, length), $real_div(y, length));
}

$T $hyperbolic($T z, bool odd) {
    const bool steep = fabs(z.x) > $STEEP;
    const $R s = steep ? copysign(($R)1, z.x) : sinh(z.x), c = steep ? 1 : cosh(z.x);
    const $R first = odd ? s : c, x = first * cos(z.y), y = (odd ? c : s) * sin(z.y);
    if (!isfinite(z.y)) {
        if (z.x == 0) return odd ? $MAKE(z.x, y) : $MAKE(x, z.x);
        return $MAKE(fabs(z.x) > $MAX ? first * fabs(z.x) : x, y);
    }
    if (steep) return $MAKE($real_times_steep_exp(x, 0.5f, fabs(z.x)), $real_times_steep_exp(y, 0.5f, fabs(z.x)));
    return $MAKE(x, z.y == 0 && z.x != z.x ? z.y : y);
}

$T $tanh($T z) {
    const $R c = cos(z.y), product = sin(z.y) * c;
    if (fabs(z.x) > 20) {
        if (isfinite(z.y)) return $MAKE(copysign(($R)1, z.x), 4 * product * exp(-2 * fabs(z.x)));
        return fabs(z.x) > $MAX ? $MAKE(copysign(($R)1, z.x), ($R)0) : $MAKE($NAN, $NAN);
    }
    const $R s = sinh(z.x), divisor = s * s + c * c;
    return $MAKE($real_div(s * $real_sqrt(s * s + 1), divisor), z.y == 0 ? z.y : $real_div(product, divisor));
}

$T $swapped($T z) { return $MAKE(z.y, z.x); }

$T $sin($T z) { return $swapped($hyperbolic($swapped(z), true)); }

$T $cos($T z) { return $hyperbolic($MAKE(-z.y, z.x), false); }

$T $tan($T z) { return $swapped($tanh($swapped(z))); }
