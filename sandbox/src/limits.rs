use std::time::Duration;

const MIB: usize = 1024 * 1024;

/// What one run may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub cpu: Duration,
    /// Everything, waiting included.
    pub wall: Duration,
    pub memory_bytes: usize,
    /// Redirects and retries count too.
    pub requests: usize,
    pub request_bytes: usize,
    /// After decompression.
    pub response_bytes: usize,
    pub output_bytes: usize,
    pub log_bytes: usize,
    /// How much of each response the outcome keeps.
    pub recorded_response_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(5),
            wall: Duration::from_secs(30),
            memory_bytes: 64 * MIB,
            requests: 100,
            request_bytes: 10 * MIB,
            response_bytes: 10 * MIB,
            output_bytes: 10 * MIB,
            log_bytes: 64 * 1024,
            recorded_response_bytes: crate::outcome::PREVIEW_BYTES,
        }
    }
}
