//! Vectors of keys in AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::quick::Key;

/// Keys side by side. A value proves that the processor has the instructions, so only making one is
/// unsafe.
pub(super) trait Vector: Copy {
    type Key: Key;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Key>();
    /// The 32-bit words of a key, in which lanes are moved.
    const WORDS: usize = size_of::<Self::Key>() / 4;

    /// # Safety
    /// The processor has the instructions, and a whole vector can be read.
    #[inline(always)]
    unsafe fn load(from: *const Self::Key) -> Self {
        // SAFETY: as the caller promises, and any bits are a vector.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// The lesser and the greater of each pair of lanes.
    fn ordered(self, other: Self) -> [Self; 2];

    /// Gives lane `i` the key of lane `i ^ mask`.
    fn exchanged(self, mask: usize) -> Self;

    /// Takes from `other` the lanes whose number has `bit`.
    fn blended(self, other: Self, bit: usize) -> Self;

    /// The keys of the two by turns.
    fn zipped(self, other: Self) -> [Self; 2];

    /// The keys that are below the pivots and then the rest, and how many the former are.
    fn parted(self, pivots: Self) -> (Self, usize);
}

/// Calls intrinsics in a method of a [`Vector`].
macro_rules! proven {
    ($($code:tt)*) => {
        // SAFETY: there is a vector, so the processor has its instructions.
        unsafe { $($code)* }
    };
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx512<K>(__m512i, PhantomData<K>);

const WORD_NUMBERS: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

impl<K: Key> Vector for Avx512<K> {
    type Key = K;

    #[inline(always)]
    fn ordered(self, Self(b, _): Self) -> [Self; 2] {
        let a = self.0;
        let (low, high) = proven! {
            let low = match Self::WORDS {
                1 => _mm512_min_epi32(a, b),
                _ => _mm512_min_epi64(a, b),
            };
            // Intel's processors have one port for a maximum, and two for this `a ^ b ^ low`.
            (low, _mm512_ternarylogic_epi32::<0x96>(a, b, low))
        };
        [Self(low, PhantomData), Self(high, PhantomData)]
    }

    #[inline(always)]
    fn exchanged(self, mask: usize) -> Self {
        let moved = proven! {
            let mask = _mm512_set1_epi32((mask * Self::WORDS) as i32);
            let numbers = _mm512_loadu_epi32(WORD_NUMBERS.as_ptr());
            _mm512_permutexvar_epi32(_mm512_xor_si512(numbers, mask), self.0)
        };
        Self(moved, PhantomData)
    }

    #[inline(always)]
    fn blended(self, other: Self, bit: usize) -> Self {
        let mixed = proven! {
            let bit = _mm512_set1_epi32((bit * Self::WORDS) as i32);
            let chosen = _mm512_test_epi32_mask(_mm512_loadu_epi32(WORD_NUMBERS.as_ptr()), bit);
            _mm512_mask_blend_epi32(chosen, self.0, other.0)
        };
        Self(mixed, PhantomData)
    }

    #[inline(always)]
    fn zipped(self, Self(b, _): Self) -> [Self; 2] {
        let (low, high) = proven! {
            let low = match Self::WORDS {
                1 => _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
                _ => _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23),
            };
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            (_mm512_permutex2var_epi32(self.0, low, b), _mm512_permutex2var_epi32(self.0, high, b))
        };
        [Self(low, PhantomData), Self(high, PhantomData)]
    }

    #[inline(always)]
    fn parted(self, pivots: Self) -> (Self, usize) {
        // The rest are packed, turned round so that they end the vector, and written over.
        let (keys, count) = proven! {
            if Self::WORDS == 1 {
                let below = _mm512_cmplt_epi32_mask(self.0, pivots.0);
                let rest = Self(_mm512_mask_compress_epi32(self.0, !below, self.0), PhantomData);
                let rest = rest.exchanged(Self::LANES - 1).0;
                (_mm512_mask_compress_epi32(rest, below, self.0), below.count_ones())
            } else {
                let below = _mm512_cmplt_epi64_mask(self.0, pivots.0);
                let order = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(ORDERS[usize::from(below)]));
                (_mm512_permutexvar_epi64(order, self.0), below.count_ones())
            }
        };
        (Self(keys, PhantomData), count as usize)
    }
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx2<K>(__m256i, PhantomData<K>);

/// For each set of eight lanes, their numbers and then those of the others, a byte for each.
static ORDERS: [i64; 256] = {
    let (mut orders, mut set) = ([0; 256], 0);
    while set < 256 {
        let (mut turn, mut place) = (0, 0);
        while turn < 16 {
            if (set >> (turn % 8) & 1 == 1) == (turn < 8) {
                orders[set] |= (turn % 8) << (8 * place);
                place += 1;
            }
            turn += 1;
        }
        set += 1;
    }
    orders
};

impl<K: Key> Avx2<K> {
    /// All bits of the lanes that are less than `other`'s.
    #[inline(always)]
    fn less(self, other: Self) -> __m256i {
        proven! {
            match Self::WORDS {
                1 => _mm256_cmpgt_epi32(other.0, self.0),
                _ => _mm256_cmpgt_epi64(other.0, self.0),
            }
        }
    }
}

impl<K: Key> Vector for Avx2<K> {
    type Key = K;

    #[inline(always)]
    fn ordered(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.0, other.0);
        let (low, high) = proven! {
            if Self::WORDS == 1 {
                (_mm256_min_epi32(a, b), _mm256_max_epi32(a, b))
            } else {
                let change = _mm256_and_si256(other.less(self), _mm256_xor_si256(a, b));
                (_mm256_xor_si256(a, change), _mm256_xor_si256(b, change))
            }
        };
        [Self(low, PhantomData), Self(high, PhantomData)]
    }

    #[inline(always)]
    fn exchanged(self, mask: usize) -> Self {
        let moved = proven! {
            let mask = _mm256_set1_epi32((mask * Self::WORDS) as i32);
            let numbers = _mm256_loadu_si256(WORD_NUMBERS.as_ptr().cast());
            _mm256_permutevar8x32_epi32(self.0, _mm256_xor_si256(numbers, mask))
        };
        Self(moved, PhantomData)
    }

    #[inline(always)]
    fn blended(self, other: Self, bit: usize) -> Self {
        let mixed = proven! {
            let bit = _mm256_set1_epi32((bit * Self::WORDS) as i32);
            let bits = _mm256_and_si256(_mm256_loadu_si256(WORD_NUMBERS.as_ptr().cast()), bit);
            _mm256_blendv_epi8(self.0, other.0, _mm256_cmpeq_epi32(bits, bit))
        };
        Self(mixed, PhantomData)
    }

    #[inline(always)]
    fn zipped(self, Self(b, _): Self) -> [Self; 2] {
        let (low, high) = proven! {
            let (a, b) = match Self::WORDS {
                1 => (_mm256_unpacklo_epi32(self.0, b), _mm256_unpackhi_epi32(self.0, b)),
                _ => (_mm256_unpacklo_epi64(self.0, b), _mm256_unpackhi_epi64(self.0, b)),
            };
            (_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b))
        };
        [Self(low, PhantomData), Self(high, PhantomData)]
    }

    #[inline(always)]
    fn parted(self, pivots: Self) -> (Self, usize) {
        let (keys, words) = proven! {
            let below = _mm256_movemask_ps(_mm256_castsi256_ps(self.less(pivots))) as u8;
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(ORDERS[usize::from(below)]));
            (_mm256_permutevar8x32_epi32(self.0, order), below.count_ones())
        };
        (Self(keys, PhantomData), words as usize / Self::WORDS)
    }
}
