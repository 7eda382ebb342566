//! What the wrappers of shared buffers and images have in common.

/// Makes `$wrapper<M>` stand for its `M`, a buffer or an array, which its private methods `memory`
/// and `memory_mut` give. There is no `DerefMut`, through which the memory could be taken out.
macro_rules! views {
    ($wrapper:ident $(<$life:lifetime>)?) => {
        const _: () = {
            use std::ops::{Deref, RangeBounds};

            use cuda_driver::{
                CudaArray, DeviceBuffer, DeviceRegion, DeviceRegionMut, DeviceSlice, DeviceSliceMut,
                Result, Surface,
            };

            impl<M> Deref for $wrapper<$($life,)? M> {
                type Target = M;

                fn deref(&self) -> &M {
                    self.memory()
                }
            }

            impl<T> $wrapper<$($life,)? DeviceBuffer<T>> {
                /// A mutable view of a range; `..` gives all of it.
                ///
                /// # Panics
                /// If the range is out of bounds.
                #[track_caller]
                pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> DeviceSliceMut<'_, T> {
                    self.memory_mut().slice_mut(range)
                }
            }

            impl<T> $wrapper<$($life,)? CudaArray<T>> {
                /// A mutable view of its first level, from which to select a part.
                pub fn region_mut(&mut self) -> DeviceRegionMut<'_, T> {
                    self.memory_mut().region_mut()
                }

                /// A mutable view of one mipmap level.
                pub fn level_mut(&mut self, level: usize) -> Result<DeviceRegionMut<'_, T>> {
                    self.memory_mut().level_mut(level)
                }

                /// A surface through which kernels write one level; the first is 0.
                pub fn surface(&mut self, level: usize) -> Result<Surface<T>> {
                    Surface::from_level(self.memory_mut(), level)
                }
            }

            impl<'a, T> From<&'a $wrapper<$($life,)? DeviceBuffer<T>>> for DeviceSlice<'a, T> {
                fn from(buffer: &'a $wrapper<$($life,)? DeviceBuffer<T>>) -> Self {
                    buffer.memory().into()
                }
            }

            impl<'a, T> From<&'a mut $wrapper<$($life,)? DeviceBuffer<T>>> for DeviceSliceMut<'a, T> {
                fn from(buffer: &'a mut $wrapper<$($life,)? DeviceBuffer<T>>) -> Self {
                    buffer.memory_mut().into()
                }
            }

            impl<'a, T> From<&'a $wrapper<$($life,)? CudaArray<T>>> for DeviceRegion<'a, T> {
                fn from(image: &'a $wrapper<$($life,)? CudaArray<T>>) -> Self {
                    image.memory().into()
                }
            }

            impl<'a, T> From<&'a mut $wrapper<$($life,)? CudaArray<T>>> for DeviceRegionMut<'a, T> {
                fn from(image: &'a mut $wrapper<$($life,)? CudaArray<T>>) -> Self {
                    image.memory_mut().into()
                }
            }
        };
    };
}
pub(crate) use views;
