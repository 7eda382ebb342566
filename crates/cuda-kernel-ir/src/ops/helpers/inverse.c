// The inverse trigonometric and hyperbolic functions of a complex number. The twin is maths/inverse.rs.

$RARE $T $arc($T z, bool cosine) {
    const $R y = fabs(z.y);
    $R angle, height;
    if (fabs(z.x) > $ROOT || y > $ROOT) {
        angle = atan2(cosine ? y : z.x, cosine ? z.x : y);
        height = log($real_hypot(0.5f * z.x, 0.5f * y)) + 2 * $LN_2.x;
    } else {
        const $T below = $sqrt($MAKE(1 - z.x, y)), above = $sqrt($MAKE(1 + z.x, y));
        angle = cosine ? 2 * atan2(below.x, above.x) : atan2(z.x, fma(below.x, above.x, below.y * above.y));
        height = asinh(fma(below.x, above.y, below.y * above.x));
    }
    return $MAKE(z.x != 0 ? angle : cosine ? 0.5f * $PI.x : z.x, height);
}

$T $asin($T z) {
    const $T arc = $arc(z, false);
    return $MAKE(arc.x, copysign(arc.y, z.y));
}

$T $acos($T z) {
    const $T arc = $arc(z, true);
    return $MAKE(arc.x, copysign(arc.y, -z.y));
}

$T $asinh($T z) { return $swapped($asin($swapped(z))); }

$T $acosh($T z) {
    const $T arc = $arc(z, true);
    return $MAKE(arc.y, copysign(arc.x, z.y));
}

$RARE $T $atanh($T z) {
    const $R x = fabs(z.x), y = fabs(z.y);
    $R length = 0, angle = y == y ? 0.5f * $PI.x : y;
    if (x + y > $ROOT && $is_finite(z)) {
        const $R size = $real_hypot(0.5f * x, 0.5f * y);
        length = $real_div($real_div(0.25f * x, size), size);
    } else if (!$is_infinite(z)) {
        angle = 0.5f * atan2(2 * y, fma(-y, y, (1 - x) * (1 + x)));
        if (x == 1 && y < 1 / $ROOT) length = 0.5f * ($LN_2.x - log(y));
        else if (x != 0) length = 0.25f * log1p($real_div(4 * x, fma(1 - x, 1 - x, y * y)));
    }
    return $MAKE(copysign(length, z.x), copysign(angle, z.y));
}

$T $atan($T z) { return $swapped($atanh($swapped(z))); }
