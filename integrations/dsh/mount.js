// One loaded instance of the plugin: its tools, and who may see them.
//
// The tools are registered once, for the whole harness, and each call is routed by the agent that makes it. Tools
// registered on an agent would not reach its subagents, and no subagent's tool filter could hide them.

import { resolve } from 'node:path'

import { modelContent } from './content.js'

const OUTPUT = {
  schema: { type: 'object', properties: { content: { type: 'array', items: {} } }, required: ['content'] },
  render: (_, value) => value.content,
}
// The harness puts advice on tools at 100 to 199.
const PROMPT_ORDER = 190

export class Mount {
  /** A promise while the tools are being listed. */
  loading
  #ctx
  #config
  #shared
  #prefix
  #names = []
  #undo = []
  #liftByAgent = new Map()
  #policy
  #withdraw
  #closed = false

  constructor(ctx, config, shared) {
    this.#ctx = ctx
    this.#config = config
    this.#shared = shared
    this.#prefix = `mcp__${config.serverName}__`
  }

  /** Registers the tools. A failure is logged, and the next new session tries again. */
  load() {
    if (this.#names.length > 0) return
    this.loading ??= this.#register()
      .catch(this.#complain)
      .finally(() => (this.loading = undefined))
    return this.loading
  }

  /** Obeys a workspace policy, or none. One that cannot list us would leave no way to switch the tools on. */
  follow(policy) {
    if (this.#closed) return
    this.#leavePolicy()
    if (typeof policy?.declarePerAgent === 'function' && typeof policy.selectedFor === 'function') {
      this.#attempt(() => {
        this.#withdraw = policy.declarePerAgent({ name: this.#config.serverName })
        this.#policy = policy
      })
    }
    this.reviewAll()
  }

  reviewAll() {
    for (const agent of this.#ctx.agents.list()) this.review(agent)
  }

  /** Shows or hides an agent's tools. Never throws, as that would abort the agent's creation. */
  review(agent) {
    if (this.#closed) return
    this.#attempt(() => {
      const root = this.#rootOf(agent)
      if (this.#allows(root)) return this.forget(agent)
      this.#shared.desktops.release(root.id).catch(this.#complain)
      if (this.#names.length > 0 && !this.#liftByAgent.has(agent)) {
        this.#liftByAgent.set(agent, agent.ctx.tools.restrict({ deny: this.#names }))
      }
    })
  }

  forget(agent) {
    this.#liftByAgent.get(agent)?.()
    this.#liftByAgent.delete(agent)
  }

  /** Takes everything back but the desktops. */
  close() {
    this.#closed = true
    this.#leavePolicy()
    for (const undo of this.#undo.splice(0)) undo()
    for (const agent of this.#liftByAgent.keys()) this.forget(agent)
  }

  async #register() {
    // Kept, so that a reload leaves no turn without tools.
    const { tools, instructions } = (this.#shared.catalogue ??= await this.#shared.desktops.catalogue(this.#config))
    if (this.#closed) return
    try {
      for (const tool of tools) this.#undo.push(this.#ctx.tools.register(this.#define(tool)))
      this.#undo.push(this.#ctx.systemPrompt.section(this.#advice(instructions)))
    } catch (error) {
      for (const undo of this.#undo.splice(0)) undo()
      throw error
    }
    this.#names = tools.map((tool) => this.#prefix + tool.name)
    this.reviewAll()
  }

  #advice(instructions) {
    const sees = (scope) => this.#names.some((name) => this.#ctx.tools.get(name, scope))
    return {
      name: `sandboxd:${this.#config.serverName}`,
      order: PROMPT_ORDER,
      text: ({ scope }) => (sees(scope) ? `The ${this.#prefix}* tools: ${instructions}` : ''),
    }
  }

  #define({ name, description, inputSchema }) {
    return {
      name: this.#prefix + name,
      description,
      parameters: inputSchema,
      output: OUTPUT,
      execute: async (args, exec) => ({
        content: await modelContent(this.#ctx, exec, await this.#call(name, args, exec)),
      }),
    }
  }

  #call(name, args, { agent, signal }) {
    if (!agent) throw new Error('This call belongs to no session, so it has no desktop.')
    if (args !== null && args !== undefined && (typeof args !== 'object' || Array.isArray(args))) {
      throw new Error('The arguments must be one JSON object. Nothing was done.')
    }
    const root = this.#rootOf(agent)
    if (!this.#allows(root)) {
      this.reviewAll()
      throw new Error(`${this.#config.serverName} is switched off for this workspace. The user can switch it on.`)
    }
    const desktop = this.#shared.desktops.of(root.id, this.#ctx.agents.get(root.id) ?? agent, this.#complain)
    return desktop.call(
      this.#config,
      { agent, workspace: resolve(root.cwd ?? ''), lastUse: () => this.#lastUse(agent), signal },
      { name, arguments: args ?? {}, _meta: { session_id: root.id } },
    )
  }

  /** A fork, or a session resumed after a restart, remembers a desktop that it may not have. */
  #lastUse({ session }) {
    const ours = new Map()
    let last = Infinity
    for (const { type, data, time } of session.events ?? []) {
      if (type === 'tool/call') ours.set(data.callId, data.name.startsWith(this.#prefix))
      const result = type === 'tool/result' && data.message?.content[0]
      if (result && !result.isError && ours.get(result.toolCallId)) last = time
    }
    return last
  }

  #rootOf(agent) {
    return this.#shared.lineage.rootOf(agent, this.#ctx.agents)
  }

  #allows({ cwd }) {
    if (!this.#policy) return true
    if (!cwd) return false
    const selected = (path) => this.#policy.selectedFor(path).includes(this.#config.serverName)
    return this.#attempt(() => selected(cwd) || selected(resolve(cwd))) ?? true
  }

  #leavePolicy() {
    this.#attempt(() => this.#withdraw?.())
    this.#policy = this.#withdraw = undefined
  }

  #attempt(step) {
    try {
      return step()
    } catch (error) {
      this.#complain(error)
    }
  }

  #complain = (error) => void this.#ctx.logger.error(`sandboxd: ${error.message}`)
}
