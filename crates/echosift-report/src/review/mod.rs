//! The review: the report's page, served from this computer with the recordings behind it.
//!
//! The page holds the table's columns and does all filtering and counting. The server draws and
//! plays on demand ([`routes`]), and keeps a [`book`] of [`edit`]s. Each goes into a [`journal`]
//! before the page may show it, and from there into the [`reviewed`] table.

mod addition;
mod book;
mod context;
mod edit;
mod guard;
mod journal;
mod keys;
mod likeness;
mod reviewed;
mod routes;
mod session;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use echosift::io::message;
use echosift::{Error, Progress, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use self::book::Book;
use self::keys::Keys;
use self::likeness::Likeness;
use self::session::{Session, pool};
use crate::page::is_evaluation;
use crate::page::options::PageOptions;

/// A large table is written once there has been no change for this long.
const PAUSE: Duration = Duration::from_secs(1);
/// After that it rests so many times as long as it took, to leave the processor to the pictures.
const REST: u32 = 5;

/// How to serve a review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct ReviewOptions {
    /// The port on this computer, as for an SSH tunnel [default: any that is free]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,

    /// Do not open a browser.
    #[arg(long)]
    pub no_open: bool,

    /// How to find and show the recordings.
    #[command(flatten)]
    #[serde(flatten)]
    pub page: PageOptions,
}

/// A review that is being served. It stops when it is [closed](Self::close) or dropped.
pub struct Review {
    address: String,
    session: Arc<Session>,
    running: Option<Running>,
}

/// The server and the writer, which end when their senders are dropped.
struct Running {
    threads: [JoinHandle<()>; 2],
    senders: (oneshot::Sender<()>, Sender<()>),
}

impl Review {
    /// Opens `table`, or its reviewed copy if there is one, and serves it on the loopback address.
    pub fn start(table: &Path, options: &ReviewOptions, progress: &dyn Progress) -> Result<Self> {
        options.page.validate()?;
        if is_evaluation(table)? {
            let cause = "an evaluation has no verdicts to give; see it with `echosift report`";
            return Err(Error::Data(cause.into()).in_file(table));
        }
        let port = options.port.unwrap_or(0);
        let failure = |cause: io::Error| {
            Error::Data(message![
                format!("cannot listen on port {port}: {cause}; "),
                "give another with `port`"
            ])
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failure)?;
        let token = guard::token()?;
        let address = format!("http://{}/{token}/", listener.local_addr().map_err(failure)?);

        let book = Book::open(table, &options.page, progress)?;
        let session = Arc::new(Session {
            title: options.page.title_for(table),
            keys: Keys::beside(&book.path),
            book,
            likeness: Likeness::default(),
            pool: pool(rayon::current_num_threads())?,
        });
        let ((stop_server, server_stopped), (stop_writer, writer_stopped)) =
            (oneshot::channel(), channel());
        let router = routes::router(session.clone(), token);
        let server = serve(listener, router, server_stopped).map_err(failure)?;
        let shared = session.clone();
        let writer = thread::spawn(move || write_in_pauses(&shared.book, &writer_stopped));
        if !options.no_open && open::that_detached(&address).is_err() {
            progress.warn("no browser could be opened; open the address yourself");
        }
        let running = Running { threads: [server, writer], senders: (stop_server, stop_writer) };
        Ok(Self { address, session, running: Some(running) })
    }

    /// The page's whole address. Whoever has it, and can reach this computer's loopback, can review.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The reviewed table, which exists from the first change on.
    pub fn reviewed(&self) -> &Path {
        &self.session.book.path
    }

    /// Stops serving, and brings the reviewed table up to date.
    pub fn close(&mut self) -> Result<()> {
        let Some(Running { threads, senders }) = self.running.take() else { return Ok(()) };
        drop(senders);
        self.session.likeness.stop();
        // One that panicked has said so, and the table must be written all the same.
        threads.into_iter().for_each(|thread| drop(thread.join()));
        self.session.book.close()
    }
}

impl Drop for Review {
    fn drop(&mut self) {
        // The journal keeps what could not be written.
        let _ = self.close();
    }
}

fn serve(
    listener: TcpListener,
    router: axum::Router,
    stopped: oneshot::Receiver<()>,
) -> io::Result<JoinHandle<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    // Without this, a short answer can wait 40 ms for the last one to be acknowledged.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(thread::spawn(move || {
        runtime.spawn(axum::serve(listener, router).into_future());
        let _ = runtime.block_on(stopped);
        runtime.shutdown_background();
    }))
}

fn write_in_pauses(book: &Book, stopped: &Receiver<()>) {
    let (mut seen, mut wait) = (0, PAUSE);
    while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let ((made, written), started) = (book.progress(), Instant::now());
        if made == seen && made > written {
            // The page is told of the trouble, and the next pause tries again.
            let _ = book.write();
        }
        (seen, wait) = (made, PAUSE.max(REST * started.elapsed()));
    }
}
