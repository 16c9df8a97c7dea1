//! A server's life: starting, reloading its configuration, and stopping.

use std::path::Path;
use std::sync::{Arc, Weak};

use engine::{AccessRule, Cluster, Configuration, NameMapping, Operator, Source, Sources};
use parking_lot::{Mutex, RwLock};
use runtime::{IoMethod, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Semaphore;
use types::{Error, Result, error};

use crate::access::Access;
use crate::arguments::Arguments;
use crate::first_start::{Directory, FirstStart, PASSWORD_FILE, variable};
use crate::listener::Listeners;
use crate::tls::Tls;
use crate::{logging, metrics};

/// Clients that have not logged in yet may be this many, or `max_connections` if that is more.
const HANDSHAKES: usize = 1000;

/// What every connection shares.
pub struct Server {
    pub cluster: Arc<Cluster>,
    pub handshakes: Semaphore,
    gate: RwLock<Arc<Gate>>,
    /// Held throughout a reload.
    origin: Mutex<Origin>,
}

/// What stands between a client and a connection.
pub struct Gate {
    pub access: Arc<Access>,
    pub tls: Option<Arc<Tls>>,
}

/// All that the configuration is made from.
struct Origin {
    sources: Sources,
    default_method: String,
    /// It listens on an address that other machines can reach.
    is_exposed: bool,
}

impl Origin {
    /// TLS is on, unless `ssl` says otherwise, if a certificate is named or the server is exposed.
    fn configuration(&self) -> Result<Configuration> {
        let mut configuration = self.sources.load()?;
        if !configuration.is_set("ssl") && (self.is_exposed || configuration.is_set("ssl_cert_file")) {
            configuration.set("ssl", "on", Source::Default)?;
        }
        Ok(configuration)
    }

    fn access(&self, configuration: &Configuration) -> Result<Arc<Access>> {
        Access::load(configuration.settings(), &self.default_method).map(Arc::new)
    }

    fn tls(&self, configuration: &Configuration) -> Result<Option<Arc<Tls>>> {
        let (settings, may_generate) = (configuration.settings(), !configuration.is_set("ssl_cert_file"));
        settings.ssl.then(|| Tls::load(settings, may_generate).map(Arc::new)).transpose()
    }
}

impl Server {
    pub fn gate(&self) -> Arc<Gate> {
        self.gate.read().clone()
    }

    /// A part that has a fault stays as it was.
    fn reload(&self) {
        let complain = |what: &str, error: Error| {
            tracing::error!(error = error.message, context = error.context, hint = error.hint, "{what} not reloaded");
        };
        let (origin, old) = (self.origin.lock(), self.gate());
        let configuration = match origin.configuration() {
            Ok(configuration) => configuration,
            Err(error) => return complain("the configuration was", error),
        };
        let access = origin.access(&configuration).map_err(|error| complain("the access rules were", error));
        let tls = origin.tls(&configuration).map_err(|error| complain("the certificates were", error));
        let (access, tls) = (access.unwrap_or_else(|()| old.access.clone()), tls.unwrap_or_else(|()| old.tls.clone()));
        *self.gate.write() = Arc::new(Gate { access, tls });
        logging::follow(configuration.settings());
        self.cluster.reload(configuration);
        tracing::info!("reloaded the configuration");
    }
}

/// The cluster's way back to its server, which owns it.
struct Owner(Weak<Server>);

impl Operator for Owner {
    fn reload(&self) {
        self.0.upgrade().inspect(|server| server.reload());
    }

    fn sources(&self) -> Option<Sources> {
        self.0.upgrade().map(|server| server.origin.lock().sources.clone())
    }

    fn access(&self) -> Result<(Vec<AccessRule>, Vec<NameMapping>)> {
        let Some(server) = self.0.upgrade() else { return Ok(Default::default()) };
        let default_method = server.origin.lock().default_method.clone();
        Ok(Access::load(server.cluster.settings(), &default_method)?.shown())
    }
}

struct Signals {
    stops: [Signal; 3],
    hangup: Signal,
}

impl Signals {
    /// From here on a signal waits its turn, so it never cuts start-up short.
    fn catch() -> Result<Self> {
        let stops = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::quit())?];
        Ok(Self { stops, hangup: signal(SignalKind::hangup())? })
    }

    async fn reload_until_stop(&mut self, server: &Server) {
        let [interrupt, terminate, quit] = &mut self.stops;
        loop {
            tokio::select! {
                _ = interrupt.recv() => return,
                _ = terminate.recv() => return,
                _ = quit.recv() => return,
                _ = self.hangup.recv() => server.reload(),
            }
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let acceptor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _inside = acceptor.enter();
    let mut signals = Signals::catch()?;
    let sources = arguments.sources()?;
    let directory = Directory::claim(&sources.data_directory)?;
    let mut origin = Origin { sources, default_method: arguments.auth_method.clone(), is_exposed: false };
    let configuration = origin.configuration()?;
    logging::start(configuration.settings());
    let listeners = Listeners::bind(configuration.settings())?;
    origin.is_exposed = listeners.is_exposed();
    if configuration.settings().port == 0 {
        origin.sources.flags.push(("port".into(), listeners.port().to_string()));
    }

    let begin = || FirstStart::begin(&directory, &arguments.auth_method, &arguments.init_directory);
    let first_start = directory.is_new.then(begin).transpose()?;
    let mut configuration = origin.configuration()?;
    configuration.founder = first_start.as_ref().map(|first| first.founder.clone());
    configuration.discard_damaged_log = arguments.discard_damaged_log;
    advise(&configuration);
    let gate = Gate { access: origin.access(&configuration)?, tls: origin.tls(&configuration)? };
    let settings = configuration.settings();
    let metrics = acceptor.block_on(metrics::bind(&settings.operations.metrics_address))?;
    let workers = Runtime::start(settings.worker_threads, settings.io_method)?;
    crate::allocator::release_when_idle(&workers);
    let handshakes = Semaphore::new(settings.max_connections.max(HANDSHAKES));
    let cluster = Cluster::open(configuration, &workers)?;
    let server = Arc::new(Server { cluster, handshakes, gate: Arc::new(gate).into(), origin: origin.into() });
    server.cluster.set_operator(Owner(Arc::downgrade(&server)));

    let served = acceptor.block_on(async {
        if let Some(first_start) = first_start {
            initialise(&server, first_start, &workers, listeners.port(), &mut signals).await?;
        }
        announce(&server, &listeners, &arguments.auth_method);
        let metrics = metrics.map(|listener| tokio::spawn(metrics::serve(listener, server.cluster.clone())));
        let stop = async {
            signals.reload_until_stop(&server).await;
            tracing::info!("shutting down");
            server.cluster.refuse_connections();
        };
        listeners.serve(&server, &workers, stop).await;
        metrics.inspect(|task| task.abort());
        Ok(())
    });
    server.cluster.close()?;
    tracing::info!("shut down cleanly");
    served
}

/// Scripts reach the server over a socket of their own, so no other client sees a database that is half made.
async fn initialise(
    server: &Arc<Server>,
    first: FirstStart<'_>,
    workers: &Runtime,
    port: u16,
    signals: &mut Signals,
) -> Result<()> {
    workers.run(|| server.cluster.ensure_database(&first.database))?;
    if first.has_scripts() {
        let private = tempfile::Builder::new().prefix("forerun-").tempdir()?;
        let scripts = async {
            tokio::select! {
                outcome = first.run_scripts(private.path(), port) => outcome,
                () = signals.reload_until_stop(server) => Err(error!(ADMIN_SHUTDOWN, "the first start was stopped")),
            }
        };
        Listeners::private(private.path(), port)?.serve(server, workers, scripts).await?;
        server.reload();
    }
    server.cluster.flush();
    first.finish()
}

fn advise(configuration: &Configuration) {
    let unused = configuration.without_effect();
    if !unused.is_empty() {
        tracing::info!("these settings have no effect in Forerun: {}", unused.join(", "));
    }
    if configuration.settings().io_method == IoMethod::Worker && !configuration.is_set("io_method") {
        tracing::info!(
            "io_uring is not allowed here, so pages are read by threads (io_method = worker), which is slower. \
             In Docker, use a seccomp profile that allows io_uring_setup, io_uring_enter and io_uring_register"
        );
    }
}

fn announce(server: &Server, listeners: &Listeners, method: &str) {
    let (settings, user) = (server.cluster.settings(), server.cluster.founder_name());
    tracing::info!(
        data = &*settings.data_directory,
        workers = settings.worker_threads,
        io_method = %settings.io_method,
        tls = settings.ssl,
        "Forerun {} is ready for connections",
        env!("CARGO_PKG_VERSION"),
    );
    let password_file = Path::new(&*settings.data_directory).join(PASSWORD_FILE);
    let advice = match &server.gate().access.file {
        Some(file) => format!("{} says who may", file.display()),
        None if method == "trust" => "no password: every client is trusted".into(),
        None if password_file.exists() => format!("the first password is in {}", password_file.display()),
        None if variable("POSTGRES_PASSWORD").is_ok_and(|given| given.is_some()) => {
            "the password is what $POSTGRES_PASSWORD was at the first start".into()
        }
        None => "with the role's password".into(),
    };
    let port = listeners.port();
    if let Some(directory) = listeners.socket_directory() {
        tracing::info!("connect with: psql -h {} -p {port} -U {user}", directory.display());
    }
    if let Some(address) = listeners.tcp_address() {
        tracing::info!("over TCP:     psql -h {address} -p {port} -U {user}   ({advice})");
    }
}
