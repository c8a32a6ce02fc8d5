//! All that the guest can ask of the host, besides the time.

mod imports {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        pub safe fn argument_length(index: u32) -> usize;
        pub fn copy_argument(index: u32, into: *mut u8);
        pub fn copy_seed(into: *mut [u8; 32]);
        // The host only reads through these pointers, and checks their bounds.
        pub safe fn send(head: *const u8, head_length: usize, body: *const u8, body_length: usize);
        pub safe fn cancel(id: u32);
        pub safe fn log(line: *const u8, length: usize);
        pub safe fn succeed(output: *const u8, length: usize);
        pub safe fn fail(code: *const u8, code_length: usize, text: *const u8, text_length: usize);
    }
}

/// One of the byte strings that come with this turn.
pub fn argument(index: u32) -> Vec<u8> {
    let length = imports::argument_length(index);
    // QuickJS reads source and JSON up to a NUL, which the spare byte takes without a copy.
    let mut bytes = Vec::with_capacity(length + 1);
    // SAFETY: the host writes exactly `length` bytes, for which there is room.
    unsafe {
        imports::copy_argument(index, bytes.as_mut_ptr());
        bytes.set_len(length);
    }
    bytes
}

pub fn seed() -> [u8; 32] {
    let mut seed = [0; 32];
    // SAFETY: the host writes exactly 32 bytes.
    unsafe { imports::copy_seed(&mut seed) };
    seed
}

pub fn send(head: &str, body: &[u8]) {
    imports::send(head.as_ptr(), head.len(), body.as_ptr(), body.len());
}

pub fn cancel(id: u32) {
    imports::cancel(id);
}

pub fn log(line: &str) {
    imports::log(line.as_ptr(), line.len());
}

pub fn succeed(output: &[u8]) {
    imports::succeed(output.as_ptr(), output.len());
}

pub fn fail(code: &str, message: &str) {
    imports::fail(code.as_ptr(), code.len(), message.as_ptr(), message.len());
}
