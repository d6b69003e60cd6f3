//! What the page can ask of the server. It names rows and recordings by number, and never a path.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::{Cell, event_columns, event_table};
use echosift::{Error, Result};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::context;
use super::edit::Edit;
use super::guard::guard;
use super::session::Session;
use crate::page::card::{Axes, Card, Size};
use crate::page::html::{MODULES, REVIEW};
use crate::page::lines;
use crate::page::listen::Sound;
use crate::scale::Scale;

/// Room for a verdict on every row of the largest table.
const LARGEST_REQUEST: usize = 1 << 27;

pub(super) fn router(session: Arc<Session>, token: String) -> Router {
    Router::new()
        .route("/{token}/", get(async || Html(REVIEW.served())))
        .route("/{token}/{name}", get(script))
        .route("/{token}/api/about", answer(about))
        .route("/{token}/api/column", answer(column))
        .route("/{token}/api/changes", answer(changes))
        .route("/{token}/api/keys", answer(keys))
        .route("/{token}/api/card", answer(card))
        .route("/{token}/api/sound", answer(sound))
        .route("/{token}/api/context", answer(context))
        .route("/{token}/api/lines", answer(lines))
        .route("/{token}/api/embed", answer(embed))
        .route("/{token}/api/rank", answer(rank))
        .route("/{token}/api/kinds", answer(kinds))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn_with_state(token, guard))
        .with_state(session)
}

async fn script(Path((_, name)): Path<(String, String)>) -> Response {
    match MODULES.iter().find(|(own, _)| *own == name) {
        Some((_, text)) => {
            ([(header::CONTENT_TYPE, "text/javascript; charset=utf-8")], *text).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Answers a question in JSON with `work`, on a thread of its own. An error goes back as text.
fn answer<Q, A>(work: fn(&Arc<Session>, Q) -> Result<A>) -> MethodRouter<Arc<Session>>
where
    Q: DeserializeOwned + Send + 'static,
    A: IntoResponse + Send + 'static,
{
    post(async move |State(session): State<Arc<Session>>, Json(question): Json<Q>| {
        match tokio::task::spawn_blocking(move || work(&session, question)).await {
            Ok(Ok(answer)) => answer.into_response(),
            Ok(Err(error)) => {
                (StatusCode::UNPROCESSABLE_ENTITY, error.message().with_flags()).into_response()
            }
            Err(panic) => (StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()).into_response(),
        }
    })
}

fn about(session: &Arc<Session>, _: IgnoredAny) -> Result<Json<Value>> {
    let Session { book, title, .. } = &**session;
    Ok(Json(json!({
        "title": title,
        "table": book.rows.about,
        "saved_as": book.path.file_name().unwrap_or_default().to_string_lossy(),
        "notes": book.notes,
        "colours": book.rows.recordings.options.colours.colours(255),
    })))
}

fn column(session: &Arc<Session>, name: String) -> Result<Vec<u8>> {
    let column = session.book.rows.columns().into_iter().find(|(own, _)| *own == name);
    column
        .map(|(_, bytes)| bytes.into())
        .ok_or_else(|| Error::Usage("there is no such column".into()))
}

#[derive(Deserialize)]
struct Changes {
    /// How many edits the page has seen.
    since: usize,
    edits: Vec<Edit>,
}

/// Saves the page's edits, if it has any, and tells it all that is new.
fn changes(session: &Arc<Session>, Changes { since, edits }: Changes) -> Result<Response> {
    #[derive(serde::Serialize)]
    struct News<'a> {
        edits: Vec<&'a Edit>,
        trouble: Option<String>,
        keys: Vec<String>,
    }
    let news = session.book.change(edits, since)?;
    let (edits, trouble) = (news.iter().map(|edit| &**edit).collect(), session.book.trouble());
    Ok(Json(News { edits, trouble, keys: session.keys.get() }).into_response())
}

fn keys(session: &Arc<Session>, labels: Vec<String>) -> Result<Json<()>> {
    session.keys.set(labels).map(Json)
}

#[derive(Deserialize)]
struct Wanted {
    row: u32,
    large: bool,
    axes: Option<Axes>,
}

fn card(session: &Arc<Session>, Wanted { row, large, axes }: Wanted) -> Result<Json<Value>> {
    let ((event, place), recordings) = (session.book.event(row)?, &session.book.rows.recordings);
    let events = std::slice::from_ref(&event);
    let filled = event_columns(events);
    let (columns, mut rows) = event_table(events, &filled);
    let cells = columns.iter().zip(rows.next().unwrap_or_default()).filter_map(|(column, cell)| {
        let text = match cell {
            Cell::Text(text) => text.into_owned(),
            Cell::Number(number) => number.to_string(),
            Cell::Integer(number) => number.to_string(),
            _ => return None,
        };
        Some((&column.name, text))
    });
    let mut answer = json!({ "cells": cells.collect::<Vec<_>>() });
    let size = if large { Size::ENLARGED } else { Size::SERVED };
    match session.pool.install(|| Card::new(&event, recordings, place, size, axes)) {
        Ok(card) => (answer["card"], answer["picture"]) = (json!(card), card.picture.into()),
        Err(error) => answer["fault"] = error.message().with_flags().into(),
    }
    Ok(Json(answer))
}

fn sound(session: &Arc<Session>, (place, sound): (usize, Sound)) -> Result<Response> {
    let tape =
        session.book.rows.recordings.tape(place, Scale::linear(sound.time[0], sound.time[1]))?;
    let wav = session.pool.install(|| sound.wav(&tape))?;
    Ok(([(header::CONTENT_TYPE, "audio/wav")], wav).into_response())
}

fn context(session: &Arc<Session>, view: context::View) -> Result<Json<context::Context>> {
    session.pool.install(|| context::draw(&view, &session.book.rows.recordings)).map(Json)
}

fn lines(session: &Arc<Session>, (row, kind): (u32, crate::Kind)) -> Result<Json<String>> {
    let ((event, place), recordings) = (session.book.event(row)?, &session.book.rows.recordings);
    let size = crate::Size(900, 560);
    let svg = session.pool.install(|| lines::picture(&event, recordings, place, kind, size))?;
    Ok(Json(BASE64_STANDARD.encode(svg)))
}

/// Starts to embed the rows, unless that has been done, and says how far it is.
fn embed(session: &Arc<Session>, _: IgnoredAny) -> Result<Json<super::likeness::Status>> {
    session.embed().map(Json)
}

/// The rows from the most like the first list of rows, and unlike the second, to the least.
fn rank(session: &Arc<Session>, (like, unlike): (Vec<u32>, Vec<u32>)) -> Result<Vec<u8>> {
    let rows = session.pool.install(|| session.likeness.rank(&session.book, &like, &unlike))?;
    Ok(bytemuck::cast_slice(&rows).into())
}

/// The kind of each row, among so many or as many as there seem to be.
fn kinds(session: &Arc<Session>, count: Option<usize>) -> Result<Vec<u8>> {
    let kinds = session.pool.install(|| session.likeness.kinds(&session.book, count))?;
    Ok(bytemuck::cast_slice(&kinds).into())
}
