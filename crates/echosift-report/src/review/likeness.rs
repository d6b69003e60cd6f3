//! placeholder
use super::{Session, book::Book};
use echosift::{Error, Result};
use std::sync::Arc;
#[derive(Default)]
pub(super) struct Likeness;
#[derive(serde::Serialize)]
pub(super) struct Status {
    done: u64,
    total: u64,
    ready: bool,
    fault: Option<String>,
}
pub(super) fn embed(_: &Arc<Session>) -> Status {
    Status { done: 0, total: 0, ready: false, fault: Some("not built".into()) }
}
impl Likeness {
    pub fn rank(&self, _: &Book, _: &[u32], _: &[u32]) -> Result<Vec<u32>> {
        Err(Error::Cancelled)
    }
    pub fn kinds(&self, _: &Book, _: Option<usize>) -> Result<Vec<u32>> {
        Err(Error::Cancelled)
    }
}
