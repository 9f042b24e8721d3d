//! Stock keeping for a small warehouse.

mod stock;

pub use stock::{Stock, StockError};

/// Decides how much of an item to order.
pub trait Policy {
    fn order(&self, on_hand: u32) -> u32;
}

/// Orders back up to a fixed level.
///
/// ```
/// use depot::{Policy, TopUp};
/// assert_eq!(TopUp(10).order(4), 6);
/// assert_eq!(TopUp(10).order(12), 0);
/// ```
pub struct TopUp(pub u32);

impl Policy for TopUp {
    fn order(&self, on_hand: u32) -> u32 {
        self.0.saturating_sub(on_hand)
    }
}
