//! The part of a connection that its functions, its parallel workers and other connections can reach.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use catalog::DatabaseInfo;
use executor::modify::DeferredEvents;
use functions::Random;
use hashbrown::HashMap;
use parking_lot::Mutex;
use runtime::Interrupt;
use storage::Prefetcher;
use types::{Error, Oid, Result};

use crate::advisory::AdvisoryLocks;
use crate::cursor::CursorListing;
use crate::ddl::SequenceMemory;
use crate::isolation::ExportedSnapshot;
use crate::monitor::Watch;
use crate::notification::{Mailbox, Request};
use crate::prepared::Prepared;
use crate::settings::SettingsState;
use crate::{Encryption, Login, Settings};

/// The most of a statement's text that others are shown.
const SHOWN_QUERY_BYTES: usize = 1023;

pub struct Backend {
    pub interrupt: Arc<Interrupt>,
    pub(crate) pid: u32,
    /// The role that logged in, and its name at the time.
    pub(crate) login: Oid,
    pub(crate) user: String,
    pub(crate) roles: Mutex<crate::identity::KnownRoles>,
    pub(crate) database: Oid,
    pub(crate) database_name: String,
    pub(crate) client: Option<SocketAddr>,
    pub(crate) server_address: Option<std::net::IpAddr>,
    pub(crate) encryption: Option<Box<Encryption>>,
    pub(crate) system_user: Option<String>,
    pub(crate) watch: Watch,
    pub(crate) started: i64,
    pub(crate) random: Random,
    pub(crate) sequences: Mutex<SequenceMemory>,
    pub(crate) prepared: Mutex<HashMap<Box<str>, Arc<Prepared>>>,
    pub(crate) cursors: Mutex<Vec<std::sync::Weak<CursorListing>>>,
    pub(crate) advisory_locks: Mutex<AdvisoryLocks>,
    pub(crate) deferred_events: Mutex<DeferredEvents>,
    pub(crate) trigger_depth: std::sync::atomic::AtomicI32,
    pub(crate) mailbox: Mailbox,
    pub(crate) local: Mutex<Local>,
    /// `local` has notices or changed settings that the connection has not taken yet.
    has_news: AtomicBool,
    secret: Vec<u8>,
    activity: Mutex<Activity>,
}

/// What a running statement may change.
pub(crate) struct Local {
    pub settings: SettingsState,
    /// LISTEN, UNLISTEN and NOTIFY wait for the commit.
    pub requests: Vec<Request>,
    pub exported: Vec<ExportedSnapshot>,
    pub large_objects: crate::large_object::Descriptors,
    notices: Vec<Error>,
}

/// A row of `pg_stat_activity`.
#[derive(Clone, Default)]
pub(crate) struct Activity {
    pub state: &'static str,
    pub query: String,
    pub application_name: String,
    pub query_start: Option<i64>,
    pub xact_start: Option<i64>,
    pub state_change: Option<i64>,
}

impl Backend {
    pub(crate) fn new(
        pid: u32,
        database: &DatabaseInfo,
        login: Login,
        settings: SettingsState,
        roles: crate::identity::KnownRoles,
    ) -> Self {
        Self {
            interrupt: Interrupt::new(),
            pid,
            login: roles.login,
            user: login.user,
            roles: Mutex::new(roles),
            database: database.oid,
            database_name: login.database,
            client: login.client,
            server_address: login.server_address,
            encryption: login.encryption.map(Box::new),
            system_user: login.system_user,
            watch: Watch::default(),
            started: types::datetime::now(),
            random: Random::default(),
            sequences: Mutex::default(),
            prepared: Mutex::default(),
            cursors: Mutex::default(),
            advisory_locks: Mutex::default(),
            deferred_events: Mutex::default(),
            trigger_depth: 0.into(),
            mailbox: Mailbox::default(),
            local: Mutex::new(Local {
                settings,
                requests: Vec::new(),
                exported: Vec::new(),
                large_objects: Vec::new(),
                notices: Vec::new(),
            }),
            has_news: AtomicBool::new(false),
            secret: login.secret,
            activity: Mutex::new(Activity { state: "idle", ..Activity::default() }),
        }
    }

    /// Takes the same time wherever the two differ.
    pub(crate) fn has_secret(&self, secret: &[u8]) -> bool {
        let difference = self.secret.iter().zip(secret).fold(0, |bits, (a, b)| std::hint::black_box(bits | (a ^ b)));
        secret.len() == self.secret.len() && difference == 0
    }

    /// Ends when a notification has come.
    pub async fn notified(&self) {
        self.mailbox.arrived.notified().await;
    }

    pub(crate) fn notice(&self, notice: Error) {
        let mut local = self.local.lock();
        if notice.severity >= local.settings.current().client_min_messages || notice.severity == types::Severity::Info {
            local.notices.push(notice);
            self.has_news.store(true, Ordering::Release);
        }
    }

    pub(crate) fn change_settings<R>(&self, change: impl FnOnce(&mut SettingsState) -> Result<R>) -> Result<R> {
        let result = change(&mut self.local.lock().settings);
        self.has_news.store(true, Ordering::Release);
        result
    }

    /// The notices to send and the settings now in force, unless there is nothing new.
    #[inline]
    pub(crate) fn take_news(&self) -> Option<(Vec<Error>, Arc<Settings>)> {
        if !self.has_news.load(Ordering::Acquire) {
            return None;
        }
        self.has_news.store(false, Ordering::Relaxed);
        let mut local = self.local.lock();
        Some((std::mem::take(&mut local.notices), local.settings.current().clone()))
    }

    pub(crate) fn activity(&self) -> Activity {
        let settings = self.local.lock().settings.current().clone();
        let application_name = settings.get("application_name").map(|(_, name)| name.into()).unwrap_or_default();
        Activity { application_name, ..self.activity.lock().clone() }
    }

    pub(crate) fn show_active(&self, sql: &str, since: i64, transaction_start: i64) {
        let mut activity = self.activity.lock();
        (activity.state, activity.query_start, activity.xact_start) = ("active", Some(since), Some(transaction_start));
        activity.state_change = Some(since);
        activity.query.clear();
        activity.query.push_str(&sql[..sql.floor_char_boundary(SHOWN_QUERY_BYTES)]);
    }

    pub(crate) fn show_idle(&self, state: &'static str, transaction_start: Option<i64>) {
        let mut activity = self.activity.lock();
        (activity.state, activity.xact_start) = (state, transaction_start);
        activity.state_change = Some(types::datetime::now());
    }
}

/// The prefetcher goes with its setting: a cached plan's scans keep the one that they were made with.
pub(crate) fn new_prefetcher(settings: &Settings) -> Arc<Prefetcher> {
    let prefetcher = Prefetcher::new();
    prefetcher.set_max_reads(settings.optimizer.effective_io_concurrency);
    prefetcher
}
