//! Runs the scenarios on JavaScript's `setTimeout`. The other half is `run.mjs`.

use futures::channel::oneshot;
use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;
use std::cell::RefCell;
use std::time::Duration;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    safe fn set_alarm(id: usize, millis: u32);
    safe fn pass();
    safe fn fail(message: *const u8, length: usize);
}

thread_local! {
    static EXECUTOR: RefCell<LocalPool> = RefCell::default();
    static ALARMS: RefCell<Vec<Option<oneshot::Sender<()>>>> = RefCell::default();
}

#[unsafe(no_mangle)]
pub extern "C" fn start() {
    // On this target a panic prints nothing by itself.
    std::panic::set_hook(Box::new(|panic| report(&panic.to_string())));

    let main = async {
        match scenario::basic::run(sleep).await.and(scenario::paced::run(sleep).await) {
            Ok(()) => pass(),
            Err(mismatch) => report(mismatch),
        }
    };
    EXECUTOR.with_borrow_mut(|executor| {
        executor.spawner().spawn_local(main).unwrap();
        executor.run_until_stalled();
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn ring_alarm(id: usize) {
    let alarm = ALARMS.with_borrow_mut(|alarms| alarms[id].take()).unwrap();
    _ = alarm.send(()); // nobody listens for the timeout of an attempt that has ended
    EXECUTOR.with_borrow_mut(LocalPool::run_until_stalled);
}

async fn sleep(duration: Duration) {
    let (alarm, rung) = oneshot::channel();
    ALARMS.with_borrow_mut(|alarms| {
        set_alarm(alarms.len(), duration.as_micros().div_ceil(1000) as u32);
        alarms.push(Some(alarm));
    });
    rung.await.unwrap();
}

fn report(message: &str) {
    fail(message.as_ptr(), message.len());
}
