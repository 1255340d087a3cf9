//! Starts a run, prints its answer as it streams, and allows edits but nothing else.
//! It reads PALYRA_URL and PALYRA_TOKEN, and takes the prompt as its argument.

use std::{env, error::Error};

use palyra::v1::{
    approvals_service_client::ApprovalsServiceClient, gateway_service_client::GatewayServiceClient,
    run_stream_event::Event, ApprovalMode, RunRequest, ToolApprovalResponse, ToolKind,
    WatchRunRequest,
};
use tonic::{metadata::AsciiMetadataValue, transport::Channel, Request};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let channel = Channel::from_shared(env::var("PALYRA_URL")?)?.connect().await?;
    let bearer: AsciiMetadataValue = format!("Bearer {}", env::var("PALYRA_TOKEN")?).parse()?;
    let authorize = move |mut request: Request<()>| {
        request.metadata_mut().insert("authorization", bearer.clone());
        Ok(request)
    };
    let mut gateway = GatewayServiceClient::with_interceptor(channel.clone(), authorize.clone());
    let mut approvals = ApprovalsServiceClient::with_interceptor(channel, authorize);

    let started = gateway
        .start_run(RunRequest {
            prompt: env::args().nth(1).ok_or("give the prompt as an argument")?,
            workspace: env::current_dir()?.display().to_string(),
            approval_mode: ApprovalMode::Ask.into(),
            ..Default::default()
        })
        .await?;
    let run_id = started.into_inner().run.and_then(|run| run.id);
    let mut events = gateway.watch_run(WatchRunRequest { run_id, cursor: 0 }).await?.into_inner();
    while let Some(event) = events.message().await? {
        match event.event {
            Some(Event::Text(piece)) => print!("{}", piece.text),
            Some(Event::ApprovalRequest(question)) => {
                let answer = ToolApprovalResponse {
                    allow: question.proposal.is_some_and(|call| call.kind() == ToolKind::Edit),
                    approval_id: question.approval_id,
                    ..Default::default()
                };
                approvals.decide_approval(answer).await?;
            }
            Some(Event::Status(run)) => eprintln!("[{}] {}", run.state().as_str_name(), run.message),
            _ => {}
        }
    }
    println!();
    Ok(())
}
