// Starts a run, prints its answer as it streams, and allows edits but nothing else.
// It reads PALYRA_URL and PALYRA_TOKEN, and takes the prompt as its argument.
import Connect
import Foundation
import Palyra

let environment: [String: String] = ProcessInfo.processInfo.environment
let client = ProtocolClient(config: ProtocolClientConfig(host: environment["PALYRA_URL"] ?? "http://127.0.0.1:7420", codec: ProtoCodec()))
let headers: Headers = ["authorization": ["Bearer \(environment["PALYRA_TOKEN"] ?? "")"]]
let gateway = Palyra_V1_GatewayServiceClient(client: client)
let approvals = Palyra_V1_ApprovalsServiceClient(client: client)

let request = Palyra_V1_RunRequest.with {
    $0.prompt = CommandLine.arguments.dropFirst().joined(separator: " ")
    $0.workspace = FileManager.default.currentDirectoryPath
    $0.approvalMode = .ask
}
let run: Palyra_V1_Run = try await gateway.startRun(request: request, headers: headers).result.get().run
let stream = gateway.watchRun(headers: headers)
try stream.send(.with { $0.runID = run.id })
for await case .message(let event) in stream.results() {
    switch event.event {
    case .text(let piece):
        print(piece.text, terminator: "")
    case .approvalRequest(let question):
        let answer = Palyra_V1_ToolApprovalResponse.with {
            $0.approvalID = question.approvalID
            $0.allow = question.proposal.kind == .edit
        }
        _ = try await approvals.decideApproval(request: answer, headers: headers).result.get()
    default:
        break
    }
}
print()
