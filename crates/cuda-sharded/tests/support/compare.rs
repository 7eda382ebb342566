//! The comparison of a sharded result with a single array's.

use cuda_sharded::Sharded;
use cuda_sharded::cuda_array::{Array, Complex, Element};

/// Checks this rank's shard of `found` against the same part of `expected`, to within rounding in `f64`.
#[track_caller]
pub(crate) fn same<T: Element>(found: &Sharded<T>, expected: &Array<T>) {
    assert_eq!(found.shape(), expected.shape());
    let part = expected
        .slice_axis(found.axis(), found.local_range())
        .unwrap();
    assert_eq!(found.local().shape(), part.shape());
    close(found.local(), &part, &format!("{found:?}"));
    found.ranks().synchronize().unwrap();
}

#[track_caller]
pub(crate) fn close<T: Element>(found: &Array<T>, expected: &Array<T>, case: &str) {
    assert_eq!(found.shape(), expected.shape(), "{case}");
    let on_host = |array: &Array<T>| {
        let array = array.to_device(expected.device()).unwrap();
        array.cast::<Complex<f64>>().to_vec().unwrap()
    };
    for (i, (a, b)) in on_host(found)
        .into_iter()
        .zip(on_host(expected))
        .enumerate()
    {
        assert!(
            (a - b).norm_sqr() <= 1e-20 * (1.0 + b.norm_sqr()),
            "{case}: element {i} is {a}, not {b}"
        );
    }
}
