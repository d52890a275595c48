//! An array that is serialized as its bytes, and read back by pointing at them. A hook has no time
//! to copy an index, and needs only a few parts of it.

use std::borrow::Cow;
use std::ops::Deref;

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug)]
pub(crate) struct Flat<T: Pod>(Cow<'static, [T]>);

impl<T: Pod> Flat<T> {
    pub(crate) fn to_mut(&mut self) -> &mut Vec<T> {
        self.0.to_mut()
    }
}

impl<T: Pod> Default for Flat<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Pod> From<Vec<T>> for Flat<T> {
    fn from(items: Vec<T>) -> Self {
        Self(items.into())
    }
}

impl<T: Pod> Deref for Flat<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> Serialize for Flat<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::cast_slice(self))
    }
}

impl<'de: 'static, T: Pod> Deserialize<'de> for Flat<T> {
    /// Bytes that are not aligned for `T` are copied.
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(from)?;
        let copy = |_| bytemuck::pod_collect_to_vec(bytes).into();
        Ok(Self(bytemuck::try_cast_slice(bytes).map_or_else(copy, Cow::Borrowed)))
    }
}
