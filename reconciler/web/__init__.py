"""The panel: a front end that Python renders, on its own (`skillmcp ui`) or inside an agent's web UI.

It holds no rule of its own. It looks with `ops.ask`, changes with `ops.preview` and `ops.commit`, and shows what `render`
has masked.

**Serving it.** `app.create_app(workspace, access, host)` gives an ASGI app.

- `access` decides who gets in and who may frame the page: `access.Standalone`, or `access.Embedded` behind a host that
  has checked each request itself.
- `host.Host` adds screens, and reports each server's live connection and tools.
- Every route is one segment and every link is relative, so any base path works. Mount the app there or strip the
  prefix, and see that the address ends in a slash. No answer is streamed or redirected, except for the token's.

**Theme and language** come from `?theme=light|dark&lang=en|zh`, or else from the browser. The window that frames the
page can change them: `postMessage({type: "skillmcp", theme, lang, variables}, origin)`, where `variables` sets those at
the top of `static/panel.css`. The page posts `{type: "skillmcp", event}` back: `ready` and `escape`.

**Adding a screen.** A module in `screens/` makes a `visit.Screen`, and is listed in `screens/all.py` or in `Host.screens`.

    screen = Screen(tab=Tab("notes", phrase("Notes"), "book"))      # or no tab

    @screen.get("notes")
    def notes(visit: Visit) -> Response:
        return visit.render("notes.html", notes=visit.ask(Notes()))

A view is an ordinary function, and runs in a thread. Its template extends `base.html`, whose blocks are `head`, `header`
and `content`, or `dialog.html`. Both have the macros of `parts.html`. Words go through `t("English")` or `tn("one", "{n} many", n)`, and
each needs a line in `locales/zh.toml`. A view that changes something returns `proposals.at_once(visit, request)` or
`proposals.review(visit, request, title)`. A `Failure` that it raises is shown in the form that was sent.

**The script**, `static/panel.js`, knows no screen. It follows links and sends forms with `fetch`, and places the answer:

| The answer is | So it |
|---|---|
| a page | takes the place of this one |
| a `<dialog>` | opens above what is there |
| `.problems` | goes into the form, which keeps what was typed |
| `.toast` | shows, closes the dialogs unless the form has `data-stay`, and refreshes |
| `.fill` | sets the fields of the form |
| 204 | refreshes |

To refresh, which it also does every few seconds, it fetches the page again and replaces each `[data-region]` that differs.
A form with `data-auto` is sent whenever it changes. A switch is a submit button: `parts.switch`.
"""
