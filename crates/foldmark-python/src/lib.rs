//! `foldmark._native`: foldmark-json as it is, with the GIL released. The package in `python/` gives it a native feel.

#![cfg(feature = "python")]

#[pyo3::pymodule(module = "foldmark")]
mod _native {
    use std::ffi::OsString;
    use std::sync::{Mutex, PoisonError};

    use foldmark_json::{Error, Step};
    use pyo3::exceptions::PyRuntimeError;
    use pyo3::prelude::*;

    /// A request and the paused call; nothing and the paused call; or the result and nothing.
    type StepPair = (Option<String>, Option<Paused>);

    #[pyclass(frozen)]
    struct Compactor(foldmark_json::Compactor);

    #[pyclass(frozen)]
    struct Session(foldmark_json::Session);

    #[pyclass(frozen)]
    struct Paused(Mutex<Option<foldmark_json::Paused>>);

    #[pymethods]
    impl Compactor {
        #[new]
        fn new(py: Python<'_>, options: &str) -> PyResult<Self> {
            run(py, || foldmark_json::Compactor::open(options)).map(Self)
        }

        fn with_options(&self, py: Python<'_>, options: &str) -> PyResult<Self> {
            run(py, || self.0.with(options)).map(Self)
        }

        fn warnings(&self) -> Vec<String> {
            self.0.warnings().to_vec()
        }

        fn session(&self, key: &str) -> Session {
            Session(self.0.session(key))
        }

        fn sessions(&self, py: Python<'_>) -> PyResult<Vec<String>> {
            run(py, || self.0.sessions())
        }
    }

    #[pymethods]
    impl Session {
        fn call(&self, py: Python<'_>, method: &str, arguments: &str, body: &[u8]) -> PyResult<StepPair> {
            run(py, || self.0.call(method, arguments, body)).map(pair)
        }
    }

    #[pymethods]
    impl Paused {
        fn resume(&self, py: Python<'_>, answer: Option<&str>) -> PyResult<StepPair> {
            let paused = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
            let paused = paused.ok_or_else(|| PyRuntimeError::new_err("the call has been resumed already"))?;
            run(py, || paused.resume(answer)).map(pair)
        }
    }

    #[pyfunction]
    fn is_context_overflow(text: &str) -> bool {
        foldmark_json::is_context_overflow(text)
    }

    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| foldmark_cli::run(arguments))
    }

    fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
        py.detach(work).or_else(|error| {
            Err(PyErr::from_value(py.import("foldmark._errors")?.call_method1("from_json", (error.to_json(),))?))
        })
    }

    fn pair(step: Step) -> StepPair {
        let hold = |paused| Some(Paused(Mutex::new(Some(paused))));
        match step {
            Step::Ask(request, paused) => (Some(request), hold(paused)),
            Step::Wait(paused) => (None, hold(paused)),
            Step::Done(result) => (Some(result), None),
        }
    }
}
