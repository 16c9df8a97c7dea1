//! Sending a busy worker's replies in one system call.
//!
//! A reply wakes its client. If that runs on the same machine it takes the worker's core at once, so replies that are
//! sent one by one cost two context switches each.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::rc::{Rc, Weak};
use std::task::Poll;

use io_uring::opcode;
use io_uring::types::Fd;

use crate::disk::ring;
use crate::pace;

/// A longer reply is worth a call of its own.
const LONGEST_REPLY: usize = 16 << 10;
const MOST_REPLIES: usize = 64;

#[derive(Default)]
struct Outbox {
    bytes: Vec<u8>,
    replies: Vec<Reply>,
}

struct Reply {
    socket: RawFd,
    bytes: Range<usize>,
    /// Gone if the sender is, whose socket may then be closed.
    sent: Weak<Cell<Option<usize>>>,
}

thread_local! {
    static OUTBOX: RefCell<Outbox> = RefCell::default();
}

/// Returns how many of the bytes were sent, which may be none. The caller writes the rest itself, and so meets any
/// error. It waits only for the tasks that are ready to run, and whoever abandons it cannot know what was sent.
pub async fn send_with_others(socket: BorrowedFd<'_>, bytes: &[u8]) -> usize {
    let pays = pace::is_busy() && ring::is_in_use() && (1..=LONGEST_REPLY).contains(&bytes.len());
    if pays { post(socket, bytes).await } else { 0 }
}

async fn post(socket: BorrowedFd<'_>, bytes: &[u8]) -> usize {
    let sent = Rc::new(Cell::new(None));
    let mut may_wait = OUTBOX.with_borrow_mut(|outbox| {
        let place = outbox.bytes.len()..outbox.bytes.len() + bytes.len();
        outbox.bytes.extend_from_slice(bytes);
        outbox.replies.push(Reply { socket: socket.as_raw_fd(), bytes: place, sent: Rc::downgrade(&sent) });
        outbox.replies.len() < MOST_REPLIES
    });
    // Unlike tokio's yield, this does not wait for the requests that arrive meanwhile.
    let go_last = std::future::poll_fn(|task| {
        if !std::mem::take(&mut may_wait) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    });
    go_last.await;
    if sent.get().is_none() {
        OUTBOX.with_borrow_mut(Outbox::send);
    }
    sent.get().unwrap_or(0)
}

impl Outbox {
    fn send(&mut self) {
        let wanted = self.replies.iter().enumerate().filter(|(_, reply)| reply.sent.strong_count() > 0);
        let entries = wanted.map(|(index, reply)| {
            let bytes = &self.bytes[reply.bytes.clone()];
            let send = opcode::Send::new(Fd(reply.socket), bytes.as_ptr(), bytes.len() as u32);
            send.flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL).build().user_data(index as u64)
        });
        let completed = |index: usize, result: i32| {
            self.replies[index].sent.upgrade().into_iter().for_each(|sent| sent.set(Some(result.max(0) as usize)));
        };
        // SAFETY: the bytes are borrowed.
        unsafe { ring::run_all(entries, completed) };
        self.bytes.clear();
        self.replies.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::fd::AsFd;
    use std::os::unix::net::UnixStream;
    use std::task::{Context, Waker};

    use super::*;

    #[test]
    fn each_socket_gets_just_what_its_sender_is_told_was_sent() {
        let (mut senders, mut receivers): (Vec<_>, Vec<_>) = (0..100).map(|_| UnixStream::pair().unwrap()).unzip();
        let (full, closed, abandoned) = (1, 99, 3);
        senders[full].set_nonblocking(true).unwrap();
        while senders[full].write(&[0; 1024]).is_ok() {}
        receivers.remove(closed);

        let replies: Vec<_> = (0..100).map(|number| vec![number as u8; 1 + number * 50]).collect();
        let mut posts: Vec<_> = senders.iter().zip(&replies).map(|(to, it)| Box::pin(post(to.as_fd(), it))).collect();
        let (mut sent, mut task) = ([None; 100], Context::from_waker(Waker::noop()));
        for _ in 0..2 {
            for number in 0..100 {
                if sent[number].is_none()
                    && let Poll::Ready(count) = posts[number].as_mut().poll(&mut task)
                {
                    sent[number] = Some(count);
                }
                if number == abandoned {
                    (posts[number], sent[number]) = (Box::pin(post(senders[0].as_fd(), &[])), Some(0));
                }
            }
        }
        drop(posts);
        drop(senders);

        assert_eq!([sent[full], sent[closed]], [Some(0); 2]);
        let has_ring = crate::IoMethod::best() == crate::IoMethod::IoUring;
        for (number, receiver) in receivers.iter_mut().enumerate().filter(|(number, _)| *number != full) {
            let mut received = Vec::new();
            receiver.read_to_end(&mut received).unwrap();
            let expected = if has_ring && number != abandoned { &replies[number][..] } else { &[] };
            assert_eq!((sent[number], &received[..]), (Some(expected.len()), expected));
        }
    }
}
