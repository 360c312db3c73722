//! A bounded queue whose worker task exists only while there is work.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::limits;

pub struct Mailbox<T>(Mutex<Queue<T>>);

struct Queue<T> {
    items: VecDeque<T>,
    attended: bool,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self(Mutex::new(Queue { items: VecDeque::new(), attended: false }))
    }
}

impl<T> Mailbox<T> {
    pub fn check_room(&self) -> Result<()> {
        if lock(&self.0).items.len() >= limits::WAITING {
            return Err(Error::busy("requests are waiting for this study"));
        }
        Ok(())
    }

    /// Adds items. True if the caller must now start the worker.
    #[must_use]
    pub fn post(&self, items: impl IntoIterator<Item = T>) -> bool {
        let mut queue = lock(&self.0);
        queue.items.extend(items);
        !std::mem::replace(&mut queue.attended, true)
    }

    /// Lets the worker return items to the front.
    pub fn put_back(&self, items: Vec<T>) {
        let mut queue = lock(&self.0);
        items.into_iter().rev().for_each(|item| queue.items.push_front(item));
    }

    pub fn drain(&self) -> VecDeque<T> {
        std::mem::take(&mut lock(&self.0).items)
    }

    /// The oldest item, and as many more as stay within `capacity`. At `None` the worker must end.
    pub fn take(&self, capacity: usize, size: impl Fn(&T) -> usize) -> Option<Vec<T>> {
        let mut queue = lock(&self.0);
        queue.attended = !queue.items.is_empty();
        let mut total = 0;
        let fitting = queue.items.iter().take_while(|item| {
            total += size(item).max(1);
            total <= capacity
        });
        let count = fitting.count().max(1);
        queue.attended.then(|| queue.items.drain(..count).collect())
    }
}

/// These mutexes guard plain collections, which a panic elsewhere cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn a_full_mailbox_is_busy_until_its_worker_takes_some() {
        let mailbox = Mailbox::default();
        assert!(mailbox.post(1..limits::WAITING) && mailbox.check_room().is_ok());
        assert!(!mailbox.post([0]));
        assert!(mailbox.check_room().is_err_and(|error| error.code == Code::Busy));
        assert_eq!(mailbox.take(3, |_| 1), Some(vec![1, 2, 3]));
        assert!(mailbox.check_room().is_ok());
    }
}
