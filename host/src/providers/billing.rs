//! The methods of `Provider` that say which model a call is billed as, and whether a subscription
//! covers it.

use super::Provider;
use crate::models::ModelRow;

impl Provider {
    /// Returns the model whose price applies to a call to `model`. That is `model` itself if one is
    /// given. A CLI that is given none uses the model in its own settings. None means that the
    /// provider's default price applies.
    pub fn billed_model(&self, model: Option<&str>) -> Option<String> {
        if let Some(named) = model {
            return Some(named.to_owned());
        }
        let chosen = self.grant.process.as_ref()?.users_model()?;
        // The user's price for `default` holds, unless they gave the chosen model its own.
        let has_stated_price = |model: Option<&str>| self.catalog.stated(model).price.is_some();
        if has_stated_price(None) && !has_stated_price(Some(&chosen)) { None } else { Some(chosen) }
    }

    /// Returns the facts about `model`, with the prices of the model that a call to it is billed
    /// as.
    pub fn billed_row(&self, model: Option<&str>) -> ModelRow {
        let row = self.catalog.row(model);
        let billed = self.billed_model(model);
        if billed.as_deref() == model {
            return row;
        }
        row.with_prices_of(&self.catalog.row(billed.as_deref()))
    }

    /// Returns true if this provider is a CLI whose subscription covers `model`, so that a call
    /// adds nothing to a bill.
    pub fn is_on_subscription(&self, model: Option<&str>) -> bool {
        self.is_cli() && !self.catalog.is_metered(self.billed_model(model).as_deref())
    }
}
