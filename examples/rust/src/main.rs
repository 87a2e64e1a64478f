//! Prints an agent's latest refusal, read through the admin API.
//!
//! `CHIO_TOKEN=$(chio token --control) cargo run -- fixer`

use serde::Deserialize;
use std::{env, error::Error};

#[derive(Deserialize)]
struct Page {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    description: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let gateway = env::var("CHIO_URL").unwrap_or_else(|_| "http://127.0.0.1:4100".into());
    let token = env::var("CHIO_TOKEN").map_err(|_| "Set CHIO_TOKEN, from: chio token --control")?;
    let agent = env::args().nth(1).unwrap_or_else(|| "fixer".into());

    let url = format!("{}/admin/v1/receipts", gateway.trim_end_matches('/'));
    let response = reqwest::blocking::Client::new()
        .get(url)
        .query(&[("outcome", "deny"), ("agent", agent.as_str())])
        .query(&[("limit", "1")])
        .bearer_auth(token.trim())
        .send()?;
    let status = response.status();
    if !status.is_success() {
        return Err(format!("The gateway answered {status}: {}", response.text()?).into());
    }

    let page: Page = response.json()?;
    match page.items.first() {
        Some(refusal) => println!("{}", refusal.description),
        None => println!("{agent} has not been refused."),
    }
    Ok(())
}
