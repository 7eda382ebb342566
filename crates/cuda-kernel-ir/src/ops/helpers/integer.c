// Functions of integers.

// The quotient of n and the divisor from which the host worked out `magic` and `shift`.
$T $divide($T n, $T magic, u32 shift) { return ($MUL_HI(n, magic) + n) >> shift; }

$T $hidden($T x) {
#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION)
    asm("" : "+l"(x));
#endif
    return x;
}

// The twin of these two is in maths/integer.rs.
$T $pow($T a, $T b) {
    $U result = 1;
    for ($U base = a, rest = b; rest != 0; rest >>= 1, base *= base)
        if (rest & 1) result *= base;
    return ($T)result;
}

$T $signed_pow($T a, $T b) {
    if (b < 0) return a == 1 || a == -1 ? ((b & 1) ? a : 1) : 0;
    return $pow(a, b);
}

$T $unit(u32 a, u32 b) { return ($T)((u64)b << 32 | a); }

// These three are for CUDA alone. The first picks four of eight bytes.
$T $pick_bytes($T low, $T high, $T picks) { return __byte_perm(low, high, picks); }

$T $lesser_halves($T a, $T b) { return __vminu2(a, b); }

$T $greater_halves($T a, $T b) { return __vmaxu2(a, b); }
