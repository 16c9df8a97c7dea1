//! LISTEN and NOTIFY.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashSet;
use parking_lot::Mutex;
use tokio::sync::Notify;
use types::{Result, Severity, bail, error};

use crate::{Backend, Client, Cluster};

const LONGEST_PAYLOAD: usize = 7999;
/// A listener that falls this far behind is disconnected.
const LARGEST_BACKLOG: usize = 256 << 20;

/// Takes effect when its transaction commits.
pub(crate) enum Request {
    Listen(String),
    /// From every channel, if none is named.
    Unlisten(Option<String>),
    Notify(Arc<Message>),
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Message {
    channel: String,
    payload: String,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    contents: Mutex<Contents>,
    has_mail: AtomicBool,
    pub arrived: Notify,
}

#[derive(Default)]
struct Contents {
    channels: HashSet<String>,
    /// With the senders' pids.
    undelivered: Vec<(u32, Arc<Message>)>,
    bytes: usize,
}

impl Request {
    pub fn notify(channel: &str, payload: &str) -> Result<Self> {
        match (channel.len(), payload.len()) {
            (0, _) => bail!(INVALID_PARAMETER_VALUE, "channel name cannot be empty"),
            (bytes, _) if bytes > parser::MAX_IDENTIFIER_BYTES => {
                bail!(INVALID_PARAMETER_VALUE, "channel name too long")
            }
            (_, bytes) if bytes > LONGEST_PAYLOAD => bail!(INVALID_PARAMETER_VALUE, "payload string too long"),
            _ => Ok(Self::Notify(Arc::new(Message { channel: channel.into(), payload: payload.into() }))),
        }
    }
}

impl Mailbox {
    pub fn channels(&self) -> Vec<String> {
        self.contents.lock().channels.iter().cloned().collect()
    }

    pub fn deliver(&self, client: &mut dyn Client) {
        if self.has_mail.load(Ordering::Acquire) {
            let mut contents = self.contents.lock();
            self.has_mail.store(false, Ordering::Relaxed);
            contents.bytes = 0;
            for (sender, message) in std::mem::take(&mut contents.undelivered) {
                client.notification(sender, &message.channel, &message.payload);
            }
        }
    }
}

impl Cluster {
    /// For a transaction that has committed. True if its connection now listens to anything.
    pub(crate) fn carry_out(&self, sender: &Backend, requests: Vec<Request>) -> bool {
        let (mut messages, mut seen) = (Vec::new(), HashSet::new());
        let mut own = sender.mailbox.contents.lock();
        for request in requests {
            match request {
                Request::Listen(channel) => _ = own.channels.insert(channel),
                Request::Unlisten(Some(channel)) => _ = own.channels.remove(&channel),
                Request::Unlisten(None) => own.channels.clear(),
                Request::Notify(message) => messages.extend(seen.insert(message.clone()).then_some(message)),
            }
        }
        let is_listening = !own.channels.is_empty();
        drop(own);
        if !messages.is_empty() {
            let listeners = self.backends().into_iter().filter(|backend| backend.database == sender.database);
            listeners.for_each(|listener| post(&listener, sender.pid, &messages));
        }
        is_listening
    }
}

fn post(listener: &Backend, sender: u32, messages: &[Arc<Message>]) {
    let Contents { channels, undelivered, bytes } = &mut *listener.mailbox.contents.lock();
    for message in messages.iter().filter(|message| channels.contains(&message.channel)) {
        *bytes += size_of::<Message>() + message.channel.len() + message.payload.len();
        if *bytes > LARGEST_BACKLOG {
            let error =
                error!(PROGRAM_LIMIT_EXCEEDED, "terminating connection because of too many unread notifications");
            return listener.interrupt.terminate(error.severity(Severity::Fatal));
        }
        undelivered.push((sender, message.clone()));
        listener.mailbox.has_mail.store(true, Ordering::Release);
        listener.mailbox.arrived.notify_one();
    }
}
