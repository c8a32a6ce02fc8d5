//! QuickJS-ng as a WebAssembly module that runs one tool once.
//!
//! The host owns the event loop. Each export runs one turn of it, which ends when no JavaScript is
//! ready to run, and returns the milliseconds until the next timer, or infinity.

mod collation;
mod crypto;
mod host;
mod json;
mod modules;
mod native;
mod text;
mod url;

use std::cell::OnceCell;
use std::hint::black_box;

use rquickjs::function::IntoArgs;
use rquickjs::{
    CatchResultExt, Context, Ctx, Error, Exception, FromJs, Function, Module, Object, Persistent,
    Result, Runtime, TypedArray, Value,
};

/// The host's native stack must be 32 times this, or deep recursion traps instead of throwing.
const STACK_BYTES: usize = 256 * 1024;

/// Heap that a run starts with. A typical tool stays within it, and so neither grows the memory nor
/// collects garbage, which would write to every page of the snapshot.
const HEADROOM_BYTES: usize = 512 * 1024;

struct Engine {
    context: Context,
    /// The exports of `prelude/main.js`.
    main: Persistent<Object<'static>>,
}

thread_local! {
    static ENGINE: OnceCell<Engine> = const { OnceCell::new() };
}

/// Runs once, when the snapshot is made.
#[unsafe(export_name = "wizer-initialize")]
extern "C" fn initialize() {
    let runtime = Runtime::new().expect("a runtime");
    runtime.set_max_stack_size(STACK_BYTES);
    let context = Context::full(&runtime).expect("a context");

    runtime.set_loader(modules::Prelude, modules::Prelude);
    let main = context.with(|ctx| {
        let main = Module::import(&ctx, "./main.js").and_then(|main| main.finish::<Object>());
        Persistent::save(&ctx, main.catch(&ctx).expect("a prelude that loads"))
    });
    runtime.set_loader(modules::NoImports, modules::Prelude);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        // This fails only where the stack is full, and the promise stays rejected all the same.
        call::<()>(&ctx, "trackRejection", (promise, reason, handled)).catch(&ctx).ok();
    })));

    runtime.run_gc();
    runtime.set_gc_threshold(runtime.memory_usage().malloc_size as usize + HEADROOM_BYTES);
    drop(black_box(Vec::<u8>::with_capacity(HEADROOM_BYTES)));
    ENGINE.with(|engine| {
        engine.get_or_init(|| Engine { context, main });
    });
}

/// Turns the source, which is the host's one argument, into bytecode. None of it runs.
#[unsafe(no_mangle)]
extern "C" fn compile() -> f64 {
    turn(|ctx| {
        let module = Module::declare(ctx.clone(), "tool.js", host::argument(0))?;
        host::succeed(&module.write(Default::default())?);
        Ok(())
    })
}

/// Loads the bytecode and calls its default export with the input, if there is one.
#[unsafe(no_mangle)]
extern "C" fn start() -> f64 {
    turn(|ctx| {
        call::<()>(ctx, "startClock", ())?;
        // SAFETY: the bytes come from `compile`, and are leaked because QuickJS borrows them.
        let module = unsafe { Module::load(ctx.clone(), host::argument(0).leak()) }?;
        let (module, loaded) = module.eval()?;
        let input = Some(host::argument(1)).filter(|json| !json.is_empty());
        let input = input.map(|json| json::parse_any(ctx, json)).transpose()?;
        call(ctx, "start", (module.namespace()?, loaded, input))
    })
}

/// Answers a request with a head, in JSON, and a body.
#[unsafe(no_mangle)]
extern "C" fn answer() -> f64 {
    turn(|ctx| {
        let head = json::parse_any(ctx, host::argument(0))?;
        call(ctx, "answer", (head, TypedArray::<u8>::new(ctx.clone(), host::argument(1))?))
    })
}

/// Fires the next timer.
#[unsafe(no_mangle)]
extern "C" fn wake() -> f64 {
    turn(|ctx| call(ctx, "fireTimer", ()))
}

fn turn(event: impl FnOnce(&Ctx) -> Result<()>) -> f64 {
    let context = ENGINE.with(|engine| engine.get().expect("a snapshot").context.clone());
    context.with(|ctx| {
        let ran = event(&ctx).and_then(|()| run_jobs(&ctx));
        ran.and_then(|()| call(&ctx, "endTurn", ())).unwrap_or_else(|error| {
            let reported = thrown(&ctx, error).and_then(|error| call::<()>(&ctx, "fail", (error,)));
            reported.expect("a prelude that can report any error");
            f64::INFINITY
        })
    })
}

fn run_jobs(ctx: &Ctx) -> Result<()> {
    ctx.drain_jobs().or_else(|job| Err(ctx.throw(job.into_value(ctx)?)))
}

fn thrown<'js>(ctx: &Ctx<'js>, error: Error) -> Result<Value<'js>> {
    match error {
        Error::Exception => Ok(ctx.catch()),
        other => Ok(Exception::from_message(ctx.clone(), &other.to_string())?.into_value()),
    }
}

/// Calls an export of `prelude/main.js`.
fn call<'js, T: FromJs<'js>>(ctx: &Ctx<'js>, name: &str, args: impl IntoArgs<'js>) -> Result<T> {
    let main = ENGINE.with(|engine| engine.get().expect("a snapshot").main.clone());
    main.restore(ctx)?.get::<_, Function>(name)?.call(args)
}
