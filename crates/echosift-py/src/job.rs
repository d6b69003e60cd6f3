//! Runs Rust work for Python: off the GIL, on a set number of threads, and open to Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use echosift::{Error, Message, Progress, io};
use pyo3::exceptions::{
    PyFileExistsError, PyKeyboardInterrupt, PyOSError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

pyo3::create_exception!(
    echosift,
    EchosiftWarning,
    PyUserWarning,
    "Something to know about an input, such as that it was skipped. The job went on."
);

/// How often a running job looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);
const MOST_THREADS: isize = 4096;

/// Gives a library error the exception that a Python programmer expects of its kind.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let text = with_keywords(&error.message());
    match error {
        Error::File(io::Error::System { path, cause }) => match cause.raw_os_error() {
            // Given a number, OSError turns itself into FileNotFoundError and the like.
            Some(code) if cfg!(windows) => {
                PyOSError::new_err((0, cause.to_string(), path.into_os_string(), code))
            }
            Some(code) => PyOSError::new_err((code, cause.to_string(), path.into_os_string())),
            None if cause.kind() == std::io::ErrorKind::AlreadyExists => {
                PyFileExistsError::new_err(text)
            }
            None => PyOSError::new_err(text),
        },
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(text),
    }
}

/// A message with its options as keywords, which have the names of the fields.
pub fn with_keywords(message: &Message) -> String {
    message.spelled(str::to_owned)
}

pub fn warn(py: Python<'_>, message: &str) -> PyResult<()> {
    /// Past the package's own function, to the line that called it.
    const STACK_LEVEL: usize = 2;
    let arguments = (message, py.get_type::<EchosiftWarning>(), STACK_LEVEL);
    py.import("warnings")?.call_method1("warn", arguments).map(drop)
}

#[derive(Default)]
struct Watch {
    cancelled: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

impl Watch {
    fn pass_on_warnings(&self, py: Python<'_>) -> PyResult<()> {
        let warnings = std::mem::take(&mut *lock(&self.warnings));
        warnings.iter().try_for_each(|message| warn(py, message))
    }
}

impl Progress for Watch {
    fn warn(&self, message: &str) {
        lock(&self.warnings).push(message.into());
    }

    fn spell(&self, message: &Message) -> String {
        with_keywords(message)
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the lock")
}

/// Pools that no call is using, each with the process that made it and the threads asked for.
///
/// A call has a pool to itself, so that Python threads do not queue behind each other. A forked
/// child has its parent's pools without their threads, and so makes its own. The lock is only
/// taken under the GIL, so no fork can happen while it is held.
static IDLE: Mutex<Vec<((u32, usize), ThreadPool)>> = Mutex::new(Vec::new());

/// Runs `work` on `threads` threads; `None` or -1 is one a core. All work that may reach rayon
/// must come through here, since its global pool would hang a forked child.
pub fn run<T: Send, E: Into<Error> + Send>(
    py: Python<'_>,
    threads: Option<isize>,
    work: impl FnOnce(&dyn Progress) -> Result<T, E> + Send,
) -> PyResult<T> {
    let threads = match threads {
        None | Some(-1) => 0,
        Some(count @ 1..=MOST_THREADS) => count as usize,
        Some(count) => {
            let message = format!("threads must be from 1 to {MOST_THREADS}, or None; not {count}");
            return Err(PyValueError::new_err(message));
        }
    };
    let key = (std::process::id(), threads);
    let idle = lock(&IDLE).extract_if(.., |(made, _)| *made == key).next();
    let pool = match idle {
        Some((_, pool)) => pool,
        None => (ThreadPoolBuilder::new().num_threads(threads).build())
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?,
    };
    let watch = &Watch::default();
    let outcome = py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = channel();
            scope.spawn(move |_| drop(sender.send(work(watch))));
            // Python handles signals only on its main thread, which is the one waiting here.
            loop {
                match receiver.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals().and(watch.pass_on_warnings(py)))
                            .inspect_err(|_| watch.cancelled.store(true, Ordering::Relaxed))?
                    }
                    // With no result the work has panicked, and the scope passes that on.
                    received => return PyResult::Ok(received.ok()),
                }
            }
        })
    });
    lock(&IDLE).push((key, pool));
    let result = outcome?.expect("a panic has ended the scope").map_err(exception)?;
    watch.pass_on_warnings(py)?;
    Ok(result)
}
