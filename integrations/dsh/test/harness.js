// The real DeepSeek Harness runtime, with a scripted model and stand-ins for the policy and the attachment store.

import { Context } from '@deepseek-ai/cordis'
import Agents from '@deepseek-ai/dsh-agent'
import AgentLoop from '@deepseek-ai/dsh-agent-loop'
import Llm, { createUserMessage, LlmAdapter } from '@deepseek-ai/dsh-llm'
import Sessions from '@deepseek-ai/dsh-session'
import Subagents from '@deepseek-ai/dsh-subagent'
import * as spawn from '@deepseek-ai/dsh-subagent-spawn-in-process'
import SystemPrompt from '@deepseek-ai/dsh-system-prompt'
import Tools from '@deepseek-ai/dsh-tools'

const text = (value) => [{ type: 'text', text: value }]

/** Answers a prompt that is a tool call in JSON by making that call, and anything else with "done". */
class ScriptedModel extends LlmAdapter {
  lastRequests = new Map()
  #calls = 0

  async resolveModel(provider, id) {
    return { provider, id, name: id, inputModalities: id === 'vision' ? ['text', 'image'] : ['text'] }
  }

  async *stream(request) {
    this.lastRequests.set(request.sessionId, request)
    const prompt = request.messages.at(-1).content[0].text
    const wanted = prompt?.startsWith('{') && JSON.parse(prompt)
    const block = wanted
      ? { type: 'tool-call', id: `call-${++this.#calls}`, name: wanted.name, arguments: JSON.stringify(wanted.args) }
      : text('done')[0]
    yield { type: 'block-start', index: 0, blockType: block.type }
    yield { type: 'block-end', index: 0, block }
    yield { type: 'finish', reason: { kind: wanted ? 'tool-calls' : 'stop' } }
  }
}

export class Harness {
  ctx = new Context()
  errors = []
  images = []
  declared = []
  #model = new ScriptedModel()
  #handles = new Map()
  #selected = new Map()
  #plugin
  #policy
  #imports = 0

  static async boot() {
    const harness = new Harness()
    const { ctx, errors, images } = harness
    ctx.logger.exporter({ export: ({ type, args }) => type === 'error' && errors.push(String(args[0])) })
    for (const service of [Llm, Sessions, SystemPrompt, Tools, Agents]) await ctx.plugin(service)
    await ctx.plugin(AgentLoop, { agents: [] })
    await ctx.plugin(Subagents)
    await ctx.plugin(spawn, { providerName: 'spawn' })
    ctx.llm.registerAdapter(['scripted'], harness.#model)
    ctx.provide('attachments', {
      saveImages: async (inputs) =>
        inputs.map(({ data, mediaType }) => {
          const attachmentId = String(images.push(data.toString('base64')) - 1)
          return { attachmentId, mediaType, bytes: data.length, width: 1, height: 1 }
        }),
    })
    return harness
  }

  /** Imports the plugin anew, as hot reload does. With `overlap` the old instance goes after the new one starts. */
  async load({ config, overlap } = {}) {
    const old = this.#plugin
    const plugin = await import(`../index.js?${++this.#imports}`)
    if (!overlap) await old?.dispose()
    this.#plugin = this.ctx.plugin(plugin, config)
    await this.#plugin
    if (overlap) await old.dispose()
  }

  async unload() {
    await this.#plugin.dispose()
  }

  /** `without` leaves methods out, as an old version would. */
  async addPolicy({ without = [] } = {}) {
    const policy = {
      selectedFor: (cwd) => this.#selected.get(cwd) ?? [],
      declarePerAgent: ({ name }) => {
        this.declared.push(name)
        return () => this.declared.splice(this.declared.indexOf(name), 1)
      },
    }
    for (const method of without) delete policy[method]
    this.#policy = this.ctx.plugin({ name: 'policy', apply: (ctx) => void ctx.provide('mcpWorkspace', policy) })
    await this.#policy
    await new Promise(setImmediate)
  }

  async removePolicy() {
    await this.#policy.dispose()
  }

  select({ workspace, selected }) {
    this.#selected.set(workspace, selected)
    this.ctx.emit('mcp-workspace/changed', { workspace, selected })
  }

  /** A root session. With `forkOf` it is a user's fork, which starts with a copy of that session's history. */
  async open({ id, cwd, model = 'text', forkOf }) {
    const seed = forkOf && [...this.ctx.agents.get(forkOf).session.events]
    const handle = await this.ctx.agents.create({
      sessionId: id,
      meta: { ...(cwd && { cwd }), ...(seed && { parentSession: forkOf, seedLength: seed.length }) },
      ...(seed && { seed }),
      agentOptions: { provider: 'scripted', model },
    })
    this.#handles.set(id, handle)
  }

  /** Starts a subagent and returns its id. */
  async delegate({ id, toolFilter }) {
    const parent = this.ctx.agents.get(id)
    const { signal } = new AbortController()
    const run = await this.ctx.subagents.start('spawn', { parent, prompt: text('hello'), signal, toolFilter })
    await run.result
    this.#handles.set(run.localAgent.id, run)
    return run.localAgent.id
  }

  async close({ id }) {
    await this.#handles.get(id).dispose()
  }

  cancel({ id }) {
    this.ctx.agents.get(id).cancel({ kind: 'user' })
  }

  /** Runs a turn in which the model calls the tool `name`, if given. Returns what the model was last sent. */
  async turn({ id, name, args = {} }) {
    const agent = this.ctx.agents.get(id)
    const prompt = name ? JSON.stringify({ name, args }) : 'hello'
    agent.followup(createUserMessage({ content: text(prompt), source: { kind: 'user' } }))
    await agent.whenIdle()
    if (!this.#model.lastRequests.has(id)) throw new Error('The model was never asked.')
    const { tools = [], system = '', messages } = this.#model.lastRequests.get(id)
    const { content = [], isError = false } = messages.at(-1).content[0]
    return { tools: tools.map((tool) => tool.name), system, content, isError }
  }
}
