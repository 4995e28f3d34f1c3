// Connects OpenCode to `engram agent-hook`. Without Engram, or if it fails, nothing happens.
import { execFile } from "node:child_process"

const CHANGING = ["bash", "edit", "write", "multiedit", "apply_patch", "patch"]

export const Engram = async ({ directory, client }) => {
  const subagents = new Set()
  const handedBack = new Set()
  const brokenOff = new Set()
  // A turn that is handed back keeps its agent and model, and so its permissions.
  const speakers = new Map()
  // A turn goes on after compaction with no new prompt, so until the next one the start rides in the system text.
  const carried = new Map()

  const ask = (hook_event_name, session_id, fields) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 20000, windowsHide: true }
      const child = execFile("engram", ["agent-hook", "--host", "opencode"], options, (_, stdout) => resolve(stdout))
      const agent_id = subagents.has(session_id) ? session_id : undefined
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name, session_id, agent_id, cwd: directory, ...fields }))
    })
      .then(JSON.parse)
      .then((reply) => reply.hookSpecificOutput ?? reply)
      .catch(() => ({}))

  const afterCompaction = async (sessionID) => {
    const forgotten = ask("PostCompact", sessionID)
    carried.set(sessionID, forgotten.then(() => ask("SessionStart", undefined, { source: "compact" })))
    await carried.get(sessionID)
  }

  const afterTurn = async (sessionID) => {
    if (subagents.has(sessionID)) return
    const wasHandedBack = handedBack.delete(sessionID)
    const wasBrokenOff = brokenOff.delete(sessionID)
    const reply = await ask("Stop", sessionID, { stop_hook_active: wasHandedBack || wasBrokenOff })
    if (reply.systemMessage) await client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } })
    if (reply.decision !== "block") return
    handedBack.add(sessionID)
    const parts = [{ type: "text", text: reply.reason, synthetic: true }]
    await client.session.promptAsync({ path: { id: sessionID }, body: { ...speakers.get(sessionID), parts } })
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      speakers.set(sessionID, { agent: message?.agent, model: message?.model })
      await carried.get(sessionID)
      carried.delete(sessionID)
      const last = parts?.at(-1)
      if (!last) return
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const text = (await ask("UserPromptSubmit", sessionID, { prompt })).additionalContext
      if (text) parts.push({ id: `${last.id}e`, sessionID, messageID: last.messageID, type: "text", synthetic: true, text })
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!CHANGING.includes(tool)) return
      const reply = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      if (tool !== "read" && !CHANGING.includes(tool)) return
      const tool_response = tool === "bash" ? { output: output.output, exitCode: output.metadata?.exit } : undefined
      const reply = await ask("PostToolUse", sessionID, { tool_name: tool, tool_input: args, tool_response })
      if (reply.additionalContext) output.output += `\n\n${reply.additionalContext}`
    },
    event: async ({ event: { type, properties } }) => {
      if (type.startsWith("session.") && properties.info?.parentID) subagents.add(properties.info.id)
      if (type === "session.error") brokenOff.add(properties.sessionID)
      if (type === "session.compacted") await afterCompaction(properties.sessionID)
      if (type === "session.idle") await afterTurn(properties.sessionID).catch(() => {})
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = (await carried.get(sessionID))?.additionalContext
      if (text) system.push(text)
    },
  }
}
