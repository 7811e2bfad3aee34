// Written by skillmcp. Gives each agent the servers and skills of its own project:
// `hide` lists servers to keep from it, and `skills` is a folder to mount as its strongest root.
// A project without a `hide` has the general one, less `show` and plus `alsoHide`.
// `limits` pairs globs with what they take from any other skill; the first that matches counts.
import { realpathSync } from 'node:fs'
import path, { sep } from 'node:path'

export const inject = ['tools', 'agents', 'loader']

export async function apply(ctx, config) {
  const table = config.profiles?.[ctx.get('profileContext')?.name] ?? config
  const shown = (process.env.DSH_SKILLMCP_SHOW ?? '').split(',') // what `skillmcp run` switches on
  const states = new WeakMap()
  const files = await ctx.loader.import('@deepseek-ai/dsh-skill-filesystem')
  const providerName = `skillmcp:${ctx.fiber.uid}`
  let stopped = false

  function stateOf(agent) {
    if (!states.has(agent)) {
      let cwd = agent.session.header.cwd ?? process.cwd()
      try { cwd = realpathSync.native(cwd) } catch {} // a folder that is gone keeps its name
      const holding = Object.keys(table.projects ?? {}).filter((top) => (cwd + sep).startsWith(top + sep))
      const { hide = table.hide ?? [], show = [], alsoHide = [], skills } = table.projects?.[longest(holding)] ?? table
      const hidden = [...hide, ...alsoHide].filter((name) => !show.includes(name) && !shown.includes(name))
      states.set(agent, { hide: hidden, skills, denied: '' })
    }
    return states.get(agent)
  }

  // `restrict` takes only names that exist now, and itself fires tools/change.
  function restrict() {
    if (stopped) return
    const servers = [...ctx.loader.entries()].map((entry) => entry.options.config?.serverName).filter(Boolean)
    const owners = ctx.tools.schemas().map(({ name }) => [name, longest(servers.filter((s) => name.startsWith(`mcp__${s}__`)))])
    for (const agent of ctx.agents.list()) {
      const state = stateOf(agent)
      const deny = owners.filter(([, server]) => state.hide.includes(server)).map(([name]) => name)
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
    const off = { modelInvocable: false, userInvocable: false }
    for (const name of config.off) skills.register({ name, description: 'Switched off.', content: '', source: 'runtime', invocation: off })
    for (const { name, provider, invocation } of config.limits.length ? await skills.list(view) : []) {
      const [, lost = {}] = config.limits.find(([glob]) => path.matchesGlob(name, glob)) ?? []
      const skill = provider !== providerName && Object.keys(lost).some((key) => invocation[key]) && (await skills.get(name, view))
      if (skill) skills.register({ ...skill, invocation: { ...invocation, ...lost } })
    }
  }

  async function welcome({ agent }) {
    const state = stateOf(agent)
    if (state.skills && !state.mount) {
      state.mount = agent.ctx.plugin(files, { providerName, includeDefaultRoots: false, customSkillDirs: [state.skills] })
      await state.mount
    }
    restrict()
  }

  ctx.on('agent/created', welcome, { prepend: Boolean(config.skills) }) // a session's root beats a project's
  if (config.limits) ctx.on('agent/created', limit)
  ctx.on('tools/change', restrict)
  ctx.tools.guard(({ agent, name, arguments: args }) =>
    agent && name.includes('_mcp_resource') && stateOf(agent).hide.includes(args?.server)
      ? `MCP resource server "${args.server}" is unavailable in this agent's scope`
      : undefined)
  ctx.on('system-prompt/assemble', async (_assembly, { agent }, next) => {
    const assembly = await next()
    const hide = agent ? stateOf(agent).hide : []
    const without = (list) => JSON.stringify(JSON.parse(list).filter((name) => !hide.includes(name)))
    const sections = assembly.sections
      .filter(({ name }) => !hide.some((server) => name === `mcp:${server}`))
      .map((s) => (s.name === 'mcp-resource-servers' ? { ...s, text: s.text.replace(/\[".*"\]/, without) } : s))
    return { ...assembly, sections }
  })
  ctx.effect(() => () => {
    stopped = true
    for (const agent of ctx.agents.list()) {
      states.get(agent)?.lift?.()
      states.get(agent)?.mount?.dispose()
    }
  })
  await Promise.all(ctx.agents.list().map((agent) => welcome({ agent })))
}

const longest = (texts) => texts.sort((a, b) => a.length - b.length).pop()
