// Written by skillmcp. Connects dsh's web UI to `skillmcp hosted`, which makes every page and answers every command.
// It decides nothing: what an agent gets is up to scope.mjs, with or without this plugin.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, unwatchFile, watchFile } from 'node:fs'
import { request } from 'node:http'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { pipeline } from 'node:stream'
import { json } from 'node:stream/consumers'

const BASE = '/skillmcp'
// A fiber is one running plugin, such as a server's client. dsh gives its state as a number.
const FIBER = { pending: 0, loading: 1, active: 2, failed: 3, unloading: 5 }
const STATES = { [FIBER.pending]: 'starting', [FIBER.loading]: 'starting', [FIBER.active]: 'connected', [FIBER.failed]: 'failed' }

export function apply(root, config) {
  root.inject(['webServer', 'connection', 'tools', 'agents', 'loader'], (ctx) => {
    const send = skillmcp(ctx, config)
    const hasSwitches = (agent) => existsSync(path.join(config.conversations, encodeURIComponent(agent.id)))
    const live = liveState(ctx, hasSwitches)
    const warn = (error) => ctx.logger.warn(`skillmcp: ${error.message}`)

    async function tell(what, fields) {
      const reply = await send({ method: 'POST', path: `/host/${what}` }, (out) => out.end(JSON.stringify({ ...fields, live: live() })))
      if (reply.statusCode !== 200) throw new Error(`skillmcp answered with status ${reply.destroy().statusCode}`)
      return json(reply)
    }

    // Has the switches of the open conversations worked out again, and put into effect.
    async function settle(opened) {
      if (ctx.agents.list().some(hasSwitches)) await tell('refresh', { opened }).catch(warn)
      await ctx.parallel('skillmcp/follow').catch(warn)
      ctx.emit('plugin-manager/changed', { reason: 'plugin' }) // the "/" menu then lists its skills anew
    }

    async function forward(req, res) {
      await tell('live')
      const reply = await send({ method: req.method, path: req.url, headers: req.headers }, (out) => req.pipe(out))
      if (req.method === 'POST') await settle() // so that a switch is in effect by the time it shows
      pipeline(reply, res.writeHead(reply.statusCode, reply.headers), () => {})
    }

    ctx.effect(() => ctx.webServer.register({
      kind: 'prefix',
      path: BASE,
      async handler(req, res) {
        // dsh checks no route by itself. And it finds this one by a tidied path, which is not the one that we pass on.
        const refusal = ctx.connection.requestRejection(req) ?? (req.url.startsWith(BASE) ? undefined : 400)
        if (refusal) return void res.writeHead(refusal).end()
        await forward(req, res).catch((error) =>
          res.writeHead(502, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' }).end(error.message))
      },
    }))

    ctx.inject(['commands'], (inner) => {
      inner.effect(() => inner.commands.register({
        name: 'skillmcp',
        description: 'Switch, list, find and install skills and MCP servers',
        input: { hint: 'on NAME, off NAME, with SOURCE@SKILL, list, find TEXT, install TARGET, help' },
        async handler({ agent, rawInput }) {
          const conversation = ctx.bail('skillmcp/conversation', agent)?.id
          const answer = await tell('command', { conversation, text: rawInput }).catch((error) => ({ text: error.message }))
          await settle()
          return { kind: answer.ok ? 'success' : 'error', text: answer.text }
        },
      }))
    })

    ctx.on('agent/created', ({ agent }) => (hasSwitches(agent) ? settle(agent.id) : undefined))
    ctx.effect(() => { // every apply puts a new ledger there
      const applied = () => settle().catch(warn)
      watchFile(config.state, { interval: 500, persistent: false }, applied)
      return () => unwatchFile(config.state, applied)
    })
  })
}

// Sends an HTTP request to our own process. That starts on first use, again after it has died, and ends with its stdin.
function skillmcp(ctx, { command: [program, ...args], env }) {
  let child, address
  function start() {
    child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['pipe', 'pipe', 'inherit'] })
    return new Promise((resolve, reject) => {
      createInterface({ input: child.stdout }).once('line', resolve)
      child.on('error', () => {}).on('close', () => {
        address = undefined
        reject(new Error(`${program} does not start. Install skillmcp again, and run: skillmcp apply`))
      })
    }).then(JSON.parse)
  }
  ctx.effect(() => () => child?.stdin?.destroy())
  return async ({ headers, ...options }, write) => {
    const { port, token } = await (address ??= start())
    const out = request({ ...options, host: '127.0.0.1', port, agent: false, headers: { ...headers, 'x-skillmcp-token': token } })
    write(out.on('error', () => {}))
    return (await once(out, 'response'))[0]
  }
}

// dsh has no call for the state of a connection, so this follows what its MCP client logs.
function liveState(ctx, hasSwitches) {
  const errors = new Map()
  ctx.on('internal/status', (fiber) => { if (fiber.state === FIBER.unloading) errors.delete(fiber.uid) }, { global: true })
  ctx.logger.exporter({
    levels: { default: 3 },
    export({ fiber, args }) {
      const [, message = ''] = /^mcp-client\([\w-]+\): (.*)/s.exec(typeof args[0] === 'string' ? args[0] : '') ?? []
      const uid = fiber?.deref()?.uid
      if (message.startsWith('reconnected')) errors.delete(uid)
      else if (message.startsWith('connection attempt failed')) errors.set(uid, message.replace(/^.*?: /, ''))
      else if (/^(connection|giving up)/.test(message) && !errors.has(uid)) errors.set(uid, message)
    },
  })
  const toolsOf = (agent) => ctx.tools.schemas(agent).map(({ name }) => name).filter((name) => name.startsWith('mcp__'))
  const server = (name, fiber) => [name, { state: errors.has(fiber?.uid) ? 'failed' : STATES[fiber?.state] ?? 'stopped', error: errors.get(fiber?.uid) }]

  return () => {
    const rows = [...ctx.loader.entries()].filter(({ options }) => options.name === '@deepseek-ai/dsh-mcp-client')
    const running = rows.sort((a, b) => (a.fiber?.state === FIBER.active) - (b.fiber?.state === FIBER.active)) // of two with one name, the last counts
    const conversations = {}
    for (const agent of ctx.agents.list()) {
      const { id, fibers } = ctx.bail('skillmcp/conversation', agent) ?? {}
      if (id !== agent.id) continue
      const own = fibers.filter((fiber) => fiber?.config?.serverName).map((fiber) => server(fiber.config.serverName, fiber))
      const tools = own.length ? toolsOf(agent) : []
      conversations[id] = { folder: agent.session.header.cwd, has_switches: hasSwitches(agent), servers: Object.fromEntries(own), tools }
    }
    const servers = Object.fromEntries(running.map(({ options, fiber }) => server(options.config?.serverName, fiber)))
    return { profile: ctx.get('profileContext')?.name, servers, tools: toolsOf(), conversations }
  }
}
