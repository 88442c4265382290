# Set-up: node_modules/agentfold/docs/gateways/slack.md
# Put in .env: SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET

# Everyone in the workspace may write. The table "logins" says whose orders a sender sees.
allow: anyone
# Member ids in quotes. Supervisors get each refund as a direct message with buttons.
roles:
  support: []
  supervisor: []
