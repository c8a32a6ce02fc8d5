//! The table of routes. Nothing in it can be reached but through the guard.

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, any, get, post};
use shared::agents::Scope;
use shared::{App, Error, Kind};

use super::{Reply, guard};

#[derive(Debug, Clone)]
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    /// `None` lets in anyone who is signed in.
    pub scope: Option<Scope>,
}

#[derive(Default)]
pub struct Routes(Vec<(Route, MethodRouter<App>)>);

impl Routes {
    pub fn get<T: 'static>(
        mut self,
        path: &'static str,
        scope: impl Into<Option<Scope>>,
        handler: impl Handler<T, App>,
    ) -> Self {
        self.0.push((Route { method: Method::GET, path, scope: scope.into() }, get(handler)));
        self
    }

    pub fn post<T: 'static>(
        mut self,
        path: &'static str,
        scope: impl Into<Option<Scope>>,
        handler: impl Handler<T, App>,
    ) -> Self {
        self.0.push((Route { method: Method::POST, path, scope: scope.into() }, post(handler)));
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn list(&self) -> Vec<Route> {
        self.0.iter().map(|(route, _)| route.clone()).collect()
    }

    pub(super) fn into_router(self, app: &App) -> Router<App> {
        let guard = |scope| {
            let app = app.clone();
            from_fn(move |request: Request, next: Next| {
                guard::admit(app.clone(), scope, request, next)
            })
        };
        let rest = Router::new().route("/console/{*rest}", any(no_such_page).layer(guard(None)));
        let routed = self.0.into_iter().fold(rest, |router, (route, handler)| {
            router.route(route.path, handler.route_layer(guard(route.scope)))
        });
        routed.method_not_allowed_fallback(only_for_forms)
    }
}

/// A form's answer leaves its address in the browser. Opening that leads to the page above it.
async fn only_for_forms(method: Method, uri: Uri) -> Response {
    match uri.path().rsplit_once('/') {
        Some((above, _)) if method == Method::GET => Redirect::to(above).into_response(),
        _ => StatusCode::METHOD_NOT_ALLOWED.into_response(),
    }
}

async fn no_such_page() -> Reply {
    Err(Error::new(Kind::NotFound, "not_found", "There is no page at this address.").into())
}
