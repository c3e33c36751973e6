//! Reference counting that is safe for whatever shape a template builds. A chain of any length is
//! freed without recursion, and cycles are broken when the rendering ends.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::{Rc, Weak};

use crate::limits::{self, Charge};

/// What the allocator and the reference counts add to each object.
const OVERHEAD: usize = 48;

thread_local! {
    /// Objects that nothing refers to any more.
    static GARBAGE: RefCell<Vec<Rc<dyn Clear>>> = const { RefCell::new(Vec::new()) };
    /// Objects that were changed after they were made. Every cycle passes through one.
    static WATCHED: RefCell<Vec<Weak<dyn Clear>>> = const { RefCell::new(Vec::new()) };
    static RENDERINGS: Cell<usize> = const { Cell::new(0) };
}

pub trait Clear: 'static {
    /// Lets go of everything that could lead back here.
    fn clear(&self);
}

/// An immutable string or byte string.
pub struct Counted<T: ?Sized>(Rc<T>);

pub type Text = Counted<str>;

impl<T: ?Sized> From<&T> for Counted<T>
where
    for<'a> Rc<T>: From<&'a T>,
{
    fn from(content: &T) -> Self {
        limits::allocate(size_of_val(content) + OVERHEAD);
        Self(content.into())
    }
}

impl<T: ?Sized> Clone for Counted<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T: ?Sized> Deref for Counted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> Drop for Counted<T> {
    fn drop(&mut self) {
        if Rc::strong_count(&self.0) == 1 {
            limits::release(size_of_val(&*self.0) + OVERHEAD);
        }
    }
}

struct Node<T> {
    watched: Cell<bool>,
    _charge: Charge,
    content: T,
}

impl<T: Clear> Clear for Node<T> {
    fn clear(&self) {
        self.content.clear();
    }
}

/// An object that can refer to others.
pub struct Shared<T: Clear>(Rc<Node<T>>);

impl<T: Clear> Shared<T> {
    pub fn new(content: T) -> Self {
        let _charge = Charge::of(size_of::<T>() + OVERHEAD);
        Self(Rc::new(Node { watched: Cell::new(false), _charge, content }))
    }

    /// Python's `id()`.
    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    /// Has the object cleared when the rendering ends. Returns whether that is news.
    pub fn watch(&self) -> bool {
        if self.0.watched.replace(true) {
            return false;
        }
        WATCHED.with_borrow_mut(|watched| {
            if watched.len() == watched.capacity() {
                watched.retain(|object| object.strong_count() > 0);
                watched.reserve(watched.len());
            }
            watched.push(Rc::<Node<T>>::downgrade(&self.0));
        });
        true
    }
}

impl<T: Clear> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T: Clear> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.content
    }
}

impl<T: Clear> Drop for Shared<T> {
    fn drop(&mut self) {
        if Rc::strong_count(&self.0) == 1 {
            GARBAGE.with_borrow_mut(|garbage| garbage.push(Rc::<Node<T>>::clone(&self.0)));
        }
    }
}

/// Frees the garbage. What each object held joins the queue, so nothing recurses.
pub fn collect() {
    while let Some(object) = GARBAGE.with_borrow_mut(Vec::pop) {
        drop(object);
    }
}

/// Lasts for one rendering, and must outlive its values. One that a template starts through a
/// function shares the outer one's limits.
pub struct Arena {
    outer: Vec<Weak<dyn Clear>>,
}

impl Arena {
    pub fn open() -> Self {
        if RENDERINGS.replace(RENDERINGS.get() + 1) == 0 {
            limits::refuel();
        }
        Self { outer: WATCHED.take() }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        let watched = WATCHED.replace(std::mem::take(&mut self.outer));
        watched.iter().filter_map(Weak::upgrade).for_each(|object| object.clear());
        collect();
        RENDERINGS.set(RENDERINGS.get() - 1);
    }
}
