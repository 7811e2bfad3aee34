// Written by skillmcp. Gives each agent the servers and skills of its own project and conversation.
//
// A project: `hide` lists servers to keep from it, and `skills` is a folder to mount as its strongest root.
// One without a `hide` has the general one, less `show` and plus `alsoHide`.
// A launch: `limits` pairs globs with what they take from any other skill; the first that matches counts.
// A conversation has a folder under `conversations`, in which skillmcp has worked out what its switches come to.
import { createHash } from 'node:crypto'
import { cpSync, existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import path, { sep } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'

export const inject = ['tools', 'agents', 'loader']
const OFF = { description: 'Switched off.', content: '', source: 'runtime', invocation: { modelInvocable: false, userInvocable: false } }
const INHERITED = { hide: [], show: [], deny: [], mount: {}, off: [], roots: [] }
const PATIENCE = 15000 // for a server that a conversation starts. One that is slower joins later.

// What is on each agent. It outlasts a reload of this row, so that nothing is revealed or restarted meanwhile.
const attachments = new WeakMap()
const attachedTo = (agent) => attachments.get(agent) ?? attachments.set(agent, { denied: '', held: new Map() }).get(agent)
let detachTimer
const conversationOfSubagent = new Map() // by id, since a subagent may outlive its parent
const originOfUncopiedBranch = new Map()

export async function apply(ctx, config) {
  const table = config.profiles?.[ctx.get('profileContext')?.name] ?? config
  const shown = (process.env.DSH_SKILLMCP_SHOW ?? '').split(',') // what `skillmcp run` switches on
  const states = new WeakMap()
  const providerName = `skillmcp:${ctx.fiber.uid}`
  const folderOf = (id) => path.join(config.conversations, encodeURIComponent(id))
  let stopped = false
  clearTimeout(detachTimer)

  function stateOf(agent) {
    if (!states.has(agent)) {
      let cwd = agent.session.header.cwd ?? process.cwd()
      try { cwd = realpathSync.native(cwd) } catch {} // a folder that is gone keeps its name
      const holding = Object.keys(table.projects ?? {}).filter((top) => (cwd + sep).startsWith(top + sep))
      const { hide = table.hide ?? [], show = [], alsoHide = [], skills } = table.projects?.[longest(holding)] ?? table
      const hidden = [...hide, ...alsoHide].filter((name) => !show.includes(name) && !shown.includes(name))
      states.set(agent, { hide: hidden, skills, own: ownOf(agent) })
    }
    return states.get(agent)
  }

  // dsh hands nothing down to a subagent.
  function conversationOf(agent) {
    const { origin, parentSession } = agent.session.header
    if (origin !== 'subagent' || !parentSession) return agent.id
    if (!conversationOfSubagent.has(agent.id)) {
      const parent = ctx.agents.get(parentSession)
      conversationOfSubagent.set(agent.id, parent ? conversationOf(parent) : conversationOfSubagent.get(parentSession) ?? parentSession)
    }
    return conversationOfSubagent.get(agent.id)
  }

  const ownOf = (agent) => (config.conversations ? effectOf(conversationOf(agent)) : INHERITED)

  // The servers that it gains hold only for the apply that they were worked out for. What it loses, it always loses.
  function effectOf(conversation) {
    const folder = folderOf(conversation)
    const file = path.join(folder, 'conversation.json')
    try {
      const { version, effect, ledger } = JSON.parse(readFileSync(file, 'utf8'))
      originOfUncopiedBranch.delete(conversation)
      const isWhole = Object.entries(INHERITED).every(([key, empty]) => effect[key].constructor === empty.constructor)
      if (version !== 1 || !isWhole) throw new Error('it is in another format')
      const isCurrent = existsSync(ledger.path) && createHash('sha256').update(readFileSync(ledger.path)).digest('hex') === ledger.sha256
      const roots = effect.roots.map((root) => path.join(folder, root))
      return { ...effect, roots, ...(isCurrent ? {} : { show: [], mount: {} }) }
    } catch (error) {
      const origin = originOfUncopiedBranch.get(conversation)
      if (error.code === 'ENOENT') return origin ? effectOf(origin) : INHERITED
      ctx.logger.warn(`skillmcp: ${file} cannot be read, so its conversation gets no MCP server: ${error.message}`)
      return { ...INHERITED, damaged: true }
    }
  }

  const rows = () => [...ctx.loader.entries()].map(({ options }) => options).filter((row) => row.config?.serverName)

  // A row of ours that the conversation has not `seen` may be one of its hidden servers, under a new name.
  function hiddenFrom(agent) {
    const { hide, own } = stateOf(agent)
    const isUnseen = ({ id, config }) => Array.isArray(own.seen) && String(id).startsWith('skillmcp-') && !own.seen.includes(config.serverName)
    const doubtful = rows().filter((row) => own.damaged || isUnseen(row)).map((row) => row.config.serverName)
    return [...hide.filter((name) => !own.show.includes(name)), ...own.hide, ...doubtful]
  }
  const absentFrom = (agent) => hiddenFrom(agent).filter((name) => !Object.hasOwn(stateOf(agent).own.mount, name))

  // `restrict` takes only names that exist now, and itself fires tools/change.
  function restrict() {
    if (stopped) return
    const servers = rows().map((row) => row.config.serverName)
    const owners = ctx.tools.schemas().map(({ name }) => [name, longest(servers.filter((s) => name.startsWith(`mcp__${s}__`)))])
    for (const agent of ctx.agents.list()) {
      const state = attachedTo(agent)
      const hidden = hiddenFrom(agent)
      const deny = owners.filter(([name, server]) => hidden.includes(server) || stateOf(agent).own.deny.includes(name)).map(([name]) => name)
      if (String(deny) === state.denied) continue
      const lift = state.lift
      state.denied = String(deny)
      state.lift = deny.length ? agent.ctx.get('tools').restrict({ deny }) : undefined
      lift?.()
    }
  }

  async function limit({ agent }) {
    const skills = agent.ctx.get('skills')
    const view = { cwd: agent.session.header.cwd, scope: agent }
    // Before the listing, since each registration makes dsh read every root again.
    for (const name of config.off) skills.register({ name, ...OFF })
    for (const { name, provider, invocation } of config.limits.length ? await skills.list(view) : []) {
      const [, lost = {}] = config.limits.find(([glob]) => path.matchesGlob(name, glob)) ?? []
      const skill = provider !== providerName && Object.keys(lost).some((key) => invocation[key]) && (await skills.get(name, view))
      if (skill) skills.register({ ...skill, invocation: { ...invocation, ...lost } })
    }
  }

  // What to put on an agent, each under a key that changes whenever it must be put there anew.
  function wantedBy(agent) {
    const { own, skills } = stateOf(agent)
    const mount = async (name, settings) => {
      const fiber = agent.ctx.plugin(await ctx.loader.import(`@deepseek-ai/dsh-${name}`), settings)
      return { fiber, dispose: () => fiber.dispose() }
    }
    const wanted = new Map(own.off.map((name) => [name, () => ({ dispose: agent.ctx.get('skills').register({ name, ...OFF }) })]))
    const roots = [...own.roots, skills].filter(Boolean)
    if (roots.length)
      wanted.set(`${roots} ${own.skillsDigest}`, () => mount('skill-filesystem', { providerName, includeDefaultRoots: false, customSkillDirs: roots }))
    for (const row of Object.values(own.mount))
      wanted.set(JSON.stringify(row), () => (evaluated(row.disabled) ? {} : mount('mcp-client', evaluated(row.config))))
    return wanted
  }

  // `!!js` values, as dsh's loader evaluates those of a patch.
  const evaluated = (value = null) =>
    JSON.parse(JSON.stringify(value), (_, item) => (item?.__jsExpr ? new Function('ctx', 'code', 'with (ctx) return eval(code)')(ctx, item.__jsExpr) : item))

  // One change of an agent at a time. A failure must not keep dsh from opening it.
  function attach(agent, wanted) {
    const state = attachedTo(agent)
    const warn = (error) => ctx.logger.warn(`skillmcp: ${error.message}`)
    state.work = Promise.resolve(state.work).then(async () => {
      for (const [key, one] of [...state.held].reverse()) if (!wanted.has(key) && state.held.delete(key)) await one.dispose?.()
      for (const [key, put] of wanted) {
        try { if (!state.held.has(key)) state.held.set(key, await put()) } catch (error) { warn(error) }
      }
    }).catch(warn)
    const started = () => Promise.allSettled([...state.held.values()].map(({ fiber }) => fiber))
    return state.work.then(() => Promise.race([started(), pause(PATIENCE, null, { ref: false })]))
  }

  async function follow(agents) {
    for (const agent of agents) stateOf(agent).own = ownOf(agent)
    restrict()
    await Promise.all(agents.map((agent) => attach(agent, wantedBy(agent))))
  }

  // A branch starts with the switches of the conversation that it came from, and then goes its own way.
  function copyToBranch(origin, branch) {
    try {
      readdirSync(folderOf(origin)) // cpSync does not tell a folder that is missing from one that is closed to us
      cpSync(folderOf(origin), folderOf(branch), { recursive: true, verbatimSymlinks: true })
    } catch (error) {
      const hasNoSwitches = error.code === 'ENOENT' && error.syscall === 'scandir' && !originOfUncopiedBranch.has(origin)
      if (hasNoSwitches) return
      originOfUncopiedBranch.set(branch, origin)
      ctx.logger.warn(`skillmcp: the switches of ${origin} cannot be copied, so its branch follows them: ${error.message}`)
    }
  }

  function onCreated({ agent, source }) {
    const { origin, parentSession } = agent.session.header
    if (config.conversations && parentSession && !origin && source === 'startup') copyToBranch(parentSession, agent.id)
    return follow([agent])
  }

  ctx.on('agent/created', onCreated, { prepend: Boolean(config.skills) }) // a session's root beats a project's
  if (config.limits) ctx.on('agent/created', limit)
  ctx.on('tools/change', restrict)
  if (config.conversations) { // the panel's two questions
    ctx.on('skillmcp/follow', () => follow(ctx.agents.list()))
    ctx.on('skillmcp/conversation', (agent) => ({ id: conversationOf(agent), fibers: [...attachedTo(agent).held.values()].map(({ fiber }) => fiber) }))
  }
  ctx.tools.guard(({ agent, name, arguments: args }) =>
    agent && name.includes('_mcp_resource') && absentFrom(agent).includes(args?.server)
      ? `MCP resource server "${args.server}" is unavailable in this agent's scope`
      : undefined)
  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    const hide = agent ? absentFrom(agent) : []
    const without = (list) => JSON.stringify(JSON.parse(list).filter((name) => !hide.includes(name)))
    const sections = assembly.sections
      .filter(({ name }) => !hide.some((server) => name === `mcp:${server}`))
      .map((s) => (s.name === 'mcp-resource-servers' ? { ...s, text: s.text.replace(/\[".*"\]/, without) } : s))
    return { ...assembly, sections }
  })
  ctx.effect(() => () => { // dsh leaves on an agent what a plugin has put there
    stopped = true
    const agents = ctx.agents.list()
    const detachAll = async (agent) => {
      const { lift } = attachedTo(agent)
      Object.assign(attachedTo(agent), { denied: '', lift: undefined })
      lift?.()
      await attach(agent, new Map())
    }
    detachTimer = setTimeout(() => Promise.allSettled(agents.map(detachAll)), 500).unref()
  })
  await follow(ctx.agents.list())
}

const longest = (texts) => texts.sort((a, b) => a.length - b.length).pop()
