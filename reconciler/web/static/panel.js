// Follows links and sends forms without loading a page. The package's docstring says where each kind of answer goes.
const REFRESH_MS = 2000
const PATIENCE_MS = 400
const root = document.documentElement
const $ = (selector, within = document) => within.querySelector(selector)
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)]
const dialogs = () => $$('dialog[open]')
const served = new WeakMap() // each region's HTML as it came, before the user opened or ticked anything in it
let epoch = 0 // an answer that was asked for before the last action is out of date
let working = 0

function tellHost(event) {
  if (parent !== window) parent.postMessage({ type: 'skillmcp', event }, location.origin)
}

async function load(url, { body, purpose = 'action' } = {}) {
  const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers: { 'x-panel': purpose } })
  if (response.status === 204) return null
  if (!response.headers.get('content-type')?.startsWith('text/html')) throw new Error(await response.text())
  return new DOMParser().parseFromString(await response.text(), 'text/html')
}

function remember(within) {
  for (const region of $$('[data-region]', within)) served.set(region, region.outerHTML)
  return within
}

// The focus, the ticks and what was unfolded carry over, by id.
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement.id
  const twin = (id) => (fresh.id === id ? fresh : $(`#${CSS.escape(id)}`, fresh))
  for (const { id } of $$('input[id]:checked', old)) if (twin(id)) twin(id).checked = true
  for (const { id, open } of $$('details[id]', old)) twin(id)?.toggleAttribute('open', open)
  old.replaceWith(fresh)
  if (focused) twin(focused)?.focus({ preventScroll: true })
}

async function refresh(purpose = 'refresh') {
  const asked = ++epoch
  const views = [[$('#page'), location.href], ...dialogs().map((dialog) => [dialog, dialog.dataset.source])]
  for (const [view, url] of views.reverse().filter(([view, url]) => url && $('[data-region]', view))) {
    const answer = await load(url, { purpose })
    if (asked !== epoch) return
    const regions = $$('[data-region]', view).map((old) => [old, answer.getElementById(old.id)])
    if (regions.some(([, fresh]) => !fresh)) view.close ? view.close() : showPage(answer)
    else
      for (const [old, fresh] of regions.filter(([old, fresh]) => served.get(old) !== fresh.outerHTML)) {
        served.set(fresh, fresh.outerHTML)
        replace(old, fresh)
      }
  }
}

function showPage(answer) {
  document.title = answer.title
  root.lang = answer.documentElement.lang
  if (parent === window) root.dataset.theme = answer.documentElement.dataset.theme
  replace($('#page'), remember($('#page', answer)))
}

function say(message) {
  const place = dialogs().at(-1) ?? document.body // all that is outside a modal dialog is inert
  place.append($('#messages'))
  $('#messages').replaceChildren(...(message ? [message] : []))
}

function sayText(text, kind) {
  say(Object.assign(document.createElement('p'), { className: `toast ${kind}`, textContent: text }))
}

function openDialog(dialog) {
  const opener = document.activeElement.id
  say(null)
  dialog.addEventListener('close', () => {
    if (dialog.contains($('#messages'))) say($('#messages > *'))
    dialog.remove()
    const { onClose } = dialog.dataset
    if (onClose && !dialogs().some((other) => other.dataset.onClose === onClose))
      load(onClose, { body: new URLSearchParams() }).catch(() => {})
    if (opener) document.getElementById(opener)?.focus()
  })
  dialogs().find(({ id }) => id === dialog.id)?.close()
  document.body.append(remember(dialog))
  dialog.showModal()
}

async function place(answer, url, source) {
  const first = answer?.body.firstElementChild
  const form = source.closest('form')
  if (first?.id === 'page') {
    dialogs().forEach((dialog) => dialog.close())
    if (url.href !== location.href) history[parent === window ? 'pushState' : 'replaceState'](null, '', url)
    say(null)
    showPage(answer)
    if (document.activeElement === document.body) $('#main').focus({ preventScroll: true })
    return scrollTo(0, 0)
  }
  if (first?.matches('dialog')) return openDialog(first)
  if (first?.matches('.fill')) return $$('textarea', first).forEach(({ name, value }) => (form.elements[name].value = value))
  if (first?.matches('.problems')) {
    const slot = form && $('.problem-slot', form)
    if (!slot) return say(first)
    slot.replaceChildren(first)
    return slot.scrollIntoView({ block: 'nearest' })
  }
  if (first && !source.closest('[data-stay]')) dialogs().forEach((dialog) => dialog.close())
  if (first) say(first)
  await refresh()
}

// While an action takes long, says what the server is doing.
async function showProgress(isDone) {
  while ((await new Promise((wake) => setTimeout(wake, PATIENCE_MS)), !isDone())) {
    const answer = await load(`progress?lang=${root.lang}`).catch(() => null)
    if (answer && !isDone() && !$('#messages .progress')?.isEqualNode($('.progress', answer))) say($('.progress', answer))
  }
}

async function act(source, url, body) {
  if (source.ariaBusy) return
  let done = false
  source.ariaBusy = 'true'
  epoch++
  working++
  $$('.problem-slot').forEach((slot) => slot.contains(source) || slot.replaceChildren())
  showProgress(() => done)
  try {
    const answer = await load(url, { body }).finally(() => {
      done = true
      $('#messages .progress')?.remove()
    })
    await place(answer, url, source)
  } catch (error) {
    error instanceof TypeError ? sayText($('#page').dataset.offline, 'offline') : sayText(error.message, 'failed')
  } finally {
    source.ariaBusy = null
    working--
  }
}

function withFields(address, fields) {
  const url = new URL(address, location.href)
  for (const [name, value] of fields) value ? url.searchParams.set(name, value) : url.searchParams.delete(name)
  return url
}

document.addEventListener('submit', (event) => {
  const { target: form, submitter } = event
  const setting = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name)
  if (setting('method') === 'dialog') return
  event.preventDefault()
  const fields = new URLSearchParams(new FormData(form, submitter))
  const action = setting('action') || location.href
  if (setting('method') === 'post') act(submitter ?? form, withFields(action, [['lang', root.lang]]), fields)
  else act(submitter ?? form, withFields(action, fields))
})

document.addEventListener('click', (event) => {
  const { target } = event
  const link = target.closest('a[href]:not([target])')
  const copier = target.closest('[data-copy]')
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault()
    act(link, new URL(link.href))
  }
  if (copier) navigator.clipboard.writeText(copier.dataset.copy).then(() => sayText(copier.dataset.copied, 'brief'))
  if (target.closest('[data-close]')) target.closest('dialog').close()
  if (target.closest('[data-dismiss]')) say(null)
  if (target.matches('[data-untick]')) $$('[type=checkbox]', target.form).forEach((box) => (box.checked = false))
})

document.addEventListener('input', ({ target }) => {
  if (!target.matches('[type=radio], [type=checkbox]')) target.closest('[data-discard]')?.toggleAttribute('data-typed', true)
  if (!target.form?.matches('[data-filter]')) return
  history.replaceState(null, '', withFields(target.form.getAttribute('action'), new FormData(target.form)))
  refresh('filter')
})

document.addEventListener('change', async ({ target }) => {
  if (target.matches('[data-all]')) $$(target.dataset.all, target.form).forEach((box) => (box.checked = target.checked))
  if (target.matches('[data-upload]') && target.files.length) {
    const [file] = target.files
    const text = await file.slice(0, target.dataset.limit).text()
    act(target, new URL(target.dataset.upload, location.href), new URLSearchParams({ file: file.name, text }))
    target.value = ''
  }
  if (target.form?.matches('[data-auto]')) target.form.requestSubmit()
})

document.addEventListener('keydown', (event) => {
  const front = dialogs().at(-1)
  if (event.key === 'Escape' && front?.matches('[data-typed]')) {
    event.preventDefault()
    if (confirm(front.dataset.discard)) front.close()
  }
  if (front) return
  if (event.key === 'Escape') tellHost('escape')
  if (event.key === '/' && !event.target.matches('input, textarea, select') && $('[type=search]')) {
    event.preventDefault()
    $('[type=search]').focus()
  }
})

addEventListener('popstate', async () => showPage(await load(location.href)))

addEventListener('message', async ({ origin, source, data }) => {
  if (origin !== location.origin || source !== parent || data?.type !== 'skillmcp' || data.event) return
  if (data.theme) root.dataset.theme = data.theme
  for (const [name, value] of Object.entries(data.variables ?? {})) root.style.setProperty(name, value)
  if (data.lang && !data.lang.startsWith(root.lang)) {
    history.replaceState(null, '', withFields(location.href, [['lang', data.lang]]))
    epoch++
    showPage(await load(location.href))
  }
})

async function poll() {
  if (document.hidden || working) return
  await refresh('poll').then(
    () => $('#messages .offline')?.remove(),
    () => $('#messages .offline') ?? sayText($('#page').dataset.offline, 'offline'),
  )
}

// It skips a turn while the user is busy, and slows down for a page that is slow to make.
async function keepFresh(seen) {
  const start = Date.now()
  if (seen === epoch) await poll()
  setTimeout(keepFresh, Math.max(REFRESH_MS, 10 * (Date.now() - start)), epoch)
}

// A dialog's address was opened by itself.
async function showAboveList(holder) {
  history.replaceState(null, '', holder.dataset.list)
  openDialog($('dialog', holder))
  showPage(await load(location.href))
}

remember(document)
$$('[data-list]').forEach(showAboveList)
addEventListener('focus', poll)
setTimeout(keepFresh, REFRESH_MS, epoch)
tellHost('ready')
