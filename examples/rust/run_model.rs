//! Runs an exported model whose one input is a float32 vector, and prints its first output.

use std::ffi::{c_void, CStr, CString};
use std::os::raw::c_char;
use std::{env, mem, process, ptr};

/// This declares the part of `tenon/c_api.h` that the example calls. bindgen can generate all of it.
mod ffi {
    use super::*;

    pub type Handle = *mut c_void;
    pub const TENSOR: i32 = 1;

    #[repr(C)]
    pub struct Description {
        pub name: *const c_char,
        pub dtype: *const c_char,
        pub rank: usize,
        pub sizes: *const i64,
        pub strides: *const i64,
        pub gpu: i32,
    }

    #[repr(C)]
    pub union Payload {
        pub tensor: Handle,
        pub items: *const Value,
        pub parts: [f64; 2],
    }

    #[repr(C)]
    pub struct Value {
        pub kind: i32,
        pub name: *const c_char,
        pub count: usize,
        pub payload: Payload,
    }

    extern "C" {
        pub fn tenon_last_error() -> *const c_char;
        pub fn tenon_tensor_from_bytes(
            data: *const c_void,
            bytes: usize,
            dtype: *const c_char,
            sizes: *const i64,
            rank: usize,
            result: *mut Handle,
        ) -> i32;
        pub fn tenon_tensor_to_bytes(tensor: Handle, data: *mut c_void, bytes: usize) -> i32;
        pub fn tenon_tensor_describe(tensor: Handle, result: *mut Description) -> i32;
        pub fn tenon_value_free(result: *mut Value);
        pub fn tenon_program_load(
            path: *const c_char,
            options: *const Value,
            count: usize,
            share_weights_with: Handle,
            result: *mut Handle,
        ) -> i32;
        pub fn tenon_program_run(
            program: Handle,
            inputs: *const Value,
            count: usize,
            result: *mut Value,
        ) -> i32;
        pub fn tenon_program_free(program: Handle);
    }
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn check(status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(ffi::tenon_last_error()) }.to_string_lossy().into()),
    }
}

/// Owns a value that Tenon returned.
struct Owned(ffi::Value);

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { ffi::tenon_value_free(&mut self.0) }
    }
}

struct Model(ffi::Handle);

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { ffi::tenon_program_free(self.0) }
    }
}

impl Model {
    fn load(path: &str) -> Result<Model> {
        let (path, none) = (CString::new(path)?, ptr::null_mut());
        let mut model = Model(none);
        check(unsafe { ffi::tenon_program_load(path.as_ptr(), ptr::null(), 0, none, &mut model.0) })?;
        Ok(model)
    }

    fn run(&self, numbers: &[f32]) -> Result<Vec<f32>> {
        let (dtype, size) = (CString::new("float32")?, numbers.len() as i64);
        // A value of zeros is None, which is safe to free.
        unsafe {
            let (mut input, mut outputs) = (Owned(mem::zeroed()), Owned(mem::zeroed()));
            input.0.kind = ffi::TENSOR;
            let (data, bytes) = (numbers.as_ptr().cast(), mem::size_of_val(numbers));
            let handle = &mut input.0.payload.tensor;
            check(ffi::tenon_tensor_from_bytes(data, bytes, dtype.as_ptr(), &size, 1, handle))?;
            check(ffi::tenon_program_run(self.0, &input.0, 1, &mut outputs.0))?;
            if outputs.0.count == 0 || (*outputs.0.payload.items).kind != ffi::TENSOR {
                return Err("the model returned no tensor".into());
            }
            let (output, mut shape) = ((*outputs.0.payload.items).payload.tensor, mem::zeroed());
            check(ffi::tenon_tensor_describe(output, &mut shape))?;
            if CStr::from_ptr(shape.dtype) != dtype.as_c_str() {
                return Err("the model's output is not float32".into());
            }
            let count = (0..shape.rank).map(|dim| *shape.sizes.add(dim) as usize).product();
            let mut results = vec![0f32; count];
            check(ffi::tenon_tensor_to_bytes(output, results.as_mut_ptr().cast(), 4 * count))?;
            Ok(results)
        }
    }
}

fn run() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let model = Model::load(&arguments.next().ok_or("usage: run_model MODEL.pt2 NUMBER...")?)?;
    let numbers = arguments.map(|text| Ok(text.parse()?)).collect::<Result<Vec<f32>>>()?;
    for value in model.run(&numbers)? {
        println!("{value}");
    }
    Ok(())
}

fn main() {
    if let Err(error) = run() {
        eprintln!("{error}");
        process::exit(1);
    }
}
