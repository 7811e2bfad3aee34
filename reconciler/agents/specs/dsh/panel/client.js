// Written by skillmcp. Shows the panel's pages in dsh's Settings and by its chat input.
// This is a classic script, which dsh serves to anyone. `id` is the name in package.json.
window.__ModuleLoader__.load({
  id: 'skillmcp-panel',
  factory(require) {
    const NS = 'skillmcp'
    const WORDS = { en: { title: 'Skills & MCP', close: 'Close' }, zh: { title: '技能与 MCP', close: '关闭' } }
    const COLOURS = { // ours, and dsh's name for each
      '--text': 'label-primary', '--muted': 'label-secondary', '--line': 'border-l2', '--edge': 'border-l4',
      '--sunken': 'interactive-bg-hover', '--solid': 'brand-primary', '--on-solid': 'label-primary-foreground',
    }
    const PLUG = 'M9 3v4m6-4v4M6 7h12v4a6 6 0 0 1-12 0zm6 10v4'
    const STYLE = `
      button.skillmcp-button { gap: 4px; color: var(--dsw-alias-label-secondary); font-size: 13px; font-weight: inherit; white-space: nowrap }
      @media (max-width: 1100px) { .skillmcp-label { display: none } }
      [role=dialog].skillmcp-quick { width: min(480px, 100vw - 24px); max-width: none }
      .skillmcp-quick iframe { margin-top: -12px }
      .skillmcp-quick pre { max-height: 60vh; margin: -12px 0 0; overflow: auto; font: inherit; font-size: 13px; line-height: 1.7; white-space: pre-wrap }`

    function backgroundOf(element) {
      const colour = getComputedStyle(element).backgroundColor
      return colour.startsWith('rgb(') || !element.parentElement ? colour : backgroundOf(element.parentElement)
    }

    function mount(ctx) {
      const { createElement: h, Fragment, useEffect, useRef, useState } = require('react')
      const { Button, Modal } = require('@deepseek-ai/dsh-client-ui-primitives')
      const look = () => ({ theme: ctx.theme.getTheme().active.colorScheme, lang: ctx.locale.getLocale().active })
      ctx.effect(() => ctx.locale.register(NS, WORDS))

      // The page follows the theme and the language by message, so that it keeps what was typed.
      function Page({ route = '', query, title, height }) {
        const frame = useRef()
        const [src] = useState(() => `skillmcp/${route}?${new URLSearchParams({ ...query, ...look() })}`)
        useEffect(() => {
          function sendTheme() {
            if (!frame.current) return
            const style = getComputedStyle(frame.current)
            const colours = Object.entries(COLOURS).map(([ours, theirs]) => [ours, style.getPropertyValue(`--dsw-alias-${theirs}`)])
            const variables = { ...Object.fromEntries(colours), '--surface': backgroundOf(frame.current), '--font': style.fontFamily }
            frame.current.contentWindow.postMessage({ type: NS, ...look(), variables }, location.origin)
          }
          function listen({ source, data }) {
            if (source !== frame.current?.contentWindow) return
            if (data.event === 'ready') sendTheme()
            if (data.event === 'escape') frame.current.dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape', code: 'Escape', bubbles: true }))
          }
          addEventListener('message', listen)
          const stops = ['theme/change', 'locale/change'].map((event) => ctx.on(event, () => setTimeout(sendTheme)))
          return () => [...stops, () => removeEventListener('message', listen)].forEach((stop) => stop())
        }, [])
        return h('iframe', { ref: frame, src, title, allow: 'clipboard-write', style: { display: 'block', border: 0, width: '100%', height } })
      }

      function ChatButton({ sessionId, useSessions, t }) {
        const [open, setOpen] = useState(false)
        const [answer, setAnswer] = useState()
        // Before a conversation's first message, dsh shows no command's answer, and so no slip in a name either.
        const isBlank = useSessions((sessions) => sessions.byId[sessionId]?.blank)
        useEffect(() => ctx.on('command/executed', (id, name, { text }) => {
          if (isBlank && id === sessionId && name === NS) setAnswer(text)
        }), [isBlank, sessionId])
        const title = t('title')
        const icon = h('svg', { width: 15, height: 15, viewBox: '0 0 24 24', fill: 'none', stroke: 'currentColor', strokeWidth: 1.6 }, h('path', { d: PLUG }))
        return h(Fragment, null,
          h('style', null, STYLE),
          h(Button, { size: 'sm', className: 'skillmcp-button', 'data-conversation': sessionId, onClick: () => setOpen(true), 'aria-label': title, 'aria-haspopup': 'dialog' },
            icon, h('span', { className: 'skillmcp-label' }, title)),
          h(Modal, { open, onClose: () => setOpen(false), title, closeLabel: t('close'), className: 'skillmcp-quick' },
            h(Page, { key: sessionId, route: 'conversation', query: { id: sessionId }, title, height: 'min(560px, 100vh - 180px)' })),
          h(Modal, { open: Boolean(answer), onClose: () => setAnswer(), title: `/${NS}`, closeLabel: t('close'), className: 'skillmcp-quick' },
            h('pre', { tabIndex: 0 }, answer)))
      }

      const add = (name, options, view) => ctx.slots.inject(name, () => ctx.slots.register({ name, id: NS, locale: NS, order: 50, ...options }, view))
      add('settings.section', { label: () => ctx.locale.bind(NS)('title') }, ({ t }) => h(Page, { title: t('title'), height: '100%' }))
      add('conversation.input.left', {}, ChatButton)
    }

    // A plugin that fails, or waits for a service, stops dsh's whole UI. A child of it may do either.
    return { apply(ctx) { ctx.inject(['slots', 'locale', 'theme'], mount) } }
  },
})
