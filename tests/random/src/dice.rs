//! Random choices that can be taken back one at a time.
//!
//! A choice depends only on the seed and on its place in the tree of [`Dice::enter`] calls. Choice 0 is always the
//! simplest. So forcing one choice to 0 simplifies one part of a statement, leaves the rest alone, and keeps it valid.

use std::collections::HashSet;

pub struct Dice {
    /// The next choice of each part that is being made, outermost first.
    places: Vec<u64>,
    forced: HashSet<u64>,
    /// The choices that were not 0, each after its depth.
    pub made: Vec<(usize, u64)>,
    /// Changes literals, and nothing else.
    pub salt: u64,
}

fn scramble(number: u64) -> u64 {
    fastrand::Rng::with_seed(number).u64(..)
}

impl Dice {
    pub fn new(seed: u64, forced: HashSet<u64>) -> Self {
        Self { places: vec![scramble(seed)], forced, made: Vec::new(), salt: 0 }
    }

    fn next_place(&mut self) -> u64 {
        let place = self.places.last_mut().expect("the root is never left");
        *place = place.wrapping_add(1);
        *place
    }

    pub fn enter(&mut self) {
        let place = scramble(!self.next_place());
        self.places.push(place);
    }

    pub fn leave(&mut self) {
        self.places.pop();
    }

    fn draw(&mut self, count: usize, salt: u64) -> usize {
        let place = self.next_place();
        let choice = if self.forced.contains(&place) { 0 } else { scramble(scramble(place) ^ salt) as usize % count };
        if choice > 0 {
            self.made.push((self.places.len(), place));
        }
        choice
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.draw(count, 0)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        let is_taken = self.below(100) >= 100 - percent;
        if !is_taken {
            self.made.pop_if(|(_, place)| Some(&*place) == self.places.last());
        }
        is_taken
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn pick_literal<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.draw(choices.len(), self.salt)].clone()
    }
}
