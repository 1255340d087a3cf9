package palyra.example

import io.grpc.ManagedChannelBuilder
import io.grpc.Metadata
import java.io.File
import java.net.URI
import kotlinx.coroutines.runBlocking
import palyra.v1.ApprovalsServiceGrpcKt.ApprovalsServiceCoroutineStub
import palyra.v1.Common.ApprovalMode
import palyra.v1.Common.RunRequest
import palyra.v1.Common.RunStreamEvent.EventCase
import palyra.v1.Common.ToolApprovalResponse
import palyra.v1.Common.ToolKind
import palyra.v1.Gateway.WatchRunRequest
import palyra.v1.GatewayServiceGrpcKt.GatewayServiceCoroutineStub

/**
 * Starts a run, prints its answer as it streams, and allows edits but nothing else.
 * It reads PALYRA_URL and PALYRA_TOKEN, and takes the prompt as its argument.
 */
fun main(args: Array<String>): Unit = runBlocking {
    val url = URI(System.getenv("PALYRA_URL"))
    val channel = ManagedChannelBuilder.forAddress(url.host, url.port).usePlaintext().build()
    fun authorized(): Metadata = Metadata().apply {
        put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer ${System.getenv("PALYRA_TOKEN")}")
    }
    val gateway = GatewayServiceCoroutineStub(channel)

    val request = RunRequest.newBuilder()
        .setPrompt(args.single())
        .setWorkspace(File("").absolutePath)
        .setApprovalMode(ApprovalMode.APPROVAL_MODE_ASK)
    val run = gateway.startRun(request.build(), authorized()).run
    gateway.watchRun(WatchRunRequest.newBuilder().setRunId(run.id).build(), authorized()).collect { event ->
        when (event.eventCase) {
            EventCase.TEXT -> print(event.text.text)
            EventCase.APPROVAL_REQUEST -> {
                val answer = ToolApprovalResponse.newBuilder()
                    .setApprovalId(event.approvalRequest.approvalId)
                    .setAllow(event.approvalRequest.proposal.kind == ToolKind.TOOL_KIND_EDIT)
                ApprovalsServiceCoroutineStub(channel).decideApproval(answer.build(), authorized())
            }
            EventCase.STATUS -> System.err.println("[${event.status.state}] ${event.status.message}")
            else -> {}
        }
    }
    println()
    channel.shutdownNow()
}
