//! The task: one attempt to download, decode and save the image at one URL.

mod client;
mod decode;
mod fetch;
mod folder;
mod resume;

pub use client::Client;
pub use decode::{Image, MAX_DECODED_MIB};
pub use fetch::MAX_BODY_MIB;
pub use folder::Folder;

use crate::{args::Args, console::Console, error::LoadError, list::Link, signals::Ending};
use fetch::{Body, fetch};
use std::{cell::RefCell, collections::HashMap};

pub struct Loader<'a> {
    pub args: &'a Args,
    pub console: &'a Console,
    pub ending: &'a Ending,
    pub client: Client,
    pub folder: Option<Folder>,
    /// The hosts that refused a request, each with the cause if it was given up.
    pub busy_hosts: RefCell<HashMap<String, Option<String>>>,
}

impl Loader<'_> {
    pub async fn saved_earlier(&self, link: &Link) -> Option<Image> {
        self.folder.as_ref()?.saved.as_ref()?.find(link).await
    }

    pub async fn load(&self, link: &Link, saved: Option<Image>) -> Result<Image, LoadError> {
        if let Some(image) = saved {
            return Ok(image);
        }
        let body = self.download(link).await?;
        // On another thread: all tasks share this one, and their timeouts run while it is busy.
        let (image, bytes) = blocking::unblock(move || body.decode()).await?;

        let Some(folder) = &self.folder else { return Ok(image) };
        let Err(error) = folder.save(link, image.format, bytes).await else { return Ok(image) };
        if folder.is_unusable(&error) && !self.ending.stop.is_cancelled() {
            self.ending.stop.cancel();
            let folder = folder.path.display();
            self.console.note(&format!("stopping: cannot save in {folder}: {error}"));
        }
        Err(LoadError::Save(error))
    }

    /// With `--patience` the batch waits out refusals. This tells the user whom it waits for, and
    /// spares a host that asks for a longer wait than the user will give.
    async fn download(&self, link: &Link) -> Result<Body, LoadError> {
        let url = link.url.as_ref().map_err(|cause| LoadError::BadUrl(cause.clone()))?;
        let host = link.host().unwrap_or_default();
        if let Some(Some(cause)) = self.busy_hosts.borrow().get(host) {
            return Err(LoadError::GaveUp(cause.clone()));
        }
        let refusal = match fetch(&self.client, url).await {
            Err(error) if error.is_busy() && self.args.patience.is_some() => error,
            answer => return answer,
        };
        let delay = refusal.delay(self.args.patience).filter(|delay| !delay.is_zero());
        let asks = delay.map(|delay| format!(", which asks for {delay:.0?}")).unwrap_or_default();
        let cause = format!("{host}{asks}: {refusal}");
        let mut busy_hosts = self.busy_hosts.borrow_mut();
        if delay > self.args.patience {
            // The host's other URLs may redirect to hosts that are well.
            if matches!(refusal, LoadError::Status { from_elsewhere: false, .. }) {
                busy_hosts.insert(host.to_owned(), Some(cause.clone()));
            }
            return Err(LoadError::GaveUp(cause));
        } else if !busy_hosts.contains_key(host) {
            busy_hosts.insert(host.to_owned(), None);
            self.console.note(&format!("waiting for {cause}"));
        }
        Err(refusal)
    }
}
