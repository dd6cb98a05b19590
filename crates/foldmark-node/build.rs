//! Sets the linker's flags for a Node addon.

fn main() {
    #[cfg(feature = "node")]
    napi_build::setup();
}
