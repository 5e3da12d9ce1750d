//! Limits a guest's memory. Wasmtime's own limits apply to each memory separately, and this one to
//! the sum of all memories and tables.

use wasmtime::{ResourceLimiter, Result};

use crate::failure::Failure;
use crate::limits::{self, GUEST_MEMORY_BYTES};

#[derive(Default)]
pub struct MemoryLimiter {
    /// The bytes that the guest has asked for so far. Wasm memory never shrinks.
    bytes: usize,
}

impl MemoryLimiter {
    /// Counts `bytes` more, and allows the growth. Past the limit it returns an error, which stops
    /// the
    /// guest with a message that names the limit.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > GUEST_MEMORY_BYTES {
            let limit = limits::size(GUEST_MEMORY_BYTES);
            let message = format!(
                "The adapter asked for more than its limit of {limit} of memory, and was stopped."
            );
            return Err(Failure::denied(message).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow(desired - current)
    }

    /// Counts a table's growth against the memory limit, at one pointer for each new element.
    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    // Python guests link one instance for each native module.
    fn instances(&self) -> usize {
        128
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        16
    }
}
