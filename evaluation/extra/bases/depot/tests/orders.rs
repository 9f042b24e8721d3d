use depot::{Stock, StockError};

fn bolts(count: u32) -> Stock {
    let mut stock = Stock::default();
    stock.receive("bolt", count);
    stock
}

#[test]
fn takes_the_last_one() {
    assert_eq!(bolts(5).take("bolt", 5), Ok(0));
}

#[test]
fn reports_a_shortage() {
    let short = StockError::Short { missing: 2 };
    assert_eq!(bolts(5).take("bolt", 7), Err(short));
}
