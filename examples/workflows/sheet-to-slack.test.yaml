name: a name cannot mention the channel
input: {Name: "<!channel>", Email: ana@example.com, _row: 7}
results:
  tell: {output: {ok: true}}
expect:
  requests:
    tell:
      url: https://slack.com/api/chat.postMessage
      body: {channel: "#sales", text: "New lead in row 7: &lt;!channel&gt; (ana@example.com)"}
