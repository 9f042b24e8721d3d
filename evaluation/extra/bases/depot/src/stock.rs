use std::collections::BTreeMap;

#[derive(Debug, PartialEq)]
pub enum StockError {
    Unknown(String),
    Short { missing: u32 },
}

#[derive(Debug, Default)]
pub struct Stock {
    counts: BTreeMap<String, u32>,
}

impl Stock {
    pub fn receive(&mut self, item: &str, count: u32) {
        *self.counts.entry(item.to_string()).or_default() += count;
    }

    pub fn on_hand(&self, item: &str) -> u32 {
        self.counts.get(item).copied().unwrap_or(0)
    }

    /// Takes `count` of an item, and says how many are left.
    pub fn take(&mut self, item: &str, count: u32) -> Result<u32, StockError> {
        let unknown = || StockError::Unknown(item.to_string());
        let held = self.counts.get_mut(item).ok_or_else(unknown)?;
        if count > *held {
            let missing = count - *held;
            return Err(StockError::Short { missing });
        }
        *held -= count;
        Ok(*held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deliveries_add_up() {
        let mut stock = Stock::default();
        stock.receive("bolt", 3);
        stock.receive("bolt", 4);
        assert_eq!(stock.on_hand("bolt"), 7);
    }
}
