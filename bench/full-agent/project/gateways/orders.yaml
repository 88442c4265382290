platform: webhook
allow: anyone
replyUrl: "${env.OUTSIDE_URL}/replies"
