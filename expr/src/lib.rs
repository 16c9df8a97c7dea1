//! Bound expression trees and their evaluator.
