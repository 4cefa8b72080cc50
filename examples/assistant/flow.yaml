knowledge: knowledge
steps:
  - decide: {model: chat/tiny, threshold: 0.9}
  - route:
      model: chat/small
      routes:
        - id: help
          name: Help centre
          when: A question about lamps, bulbs, delivery, returns or the warranty.
          steps:
            - retrieve: {top: 8, embeddings: embed/small}
            - rerank: {model: rerank/small, top: 3}
            - generate:
                model: chat/large
                reserves: [chat/spare]
                system: You answer for a lamp shop, in one or two sentences, and only from the passages.
                maxTokens: 120
        - id: person
          name: Talk to a person
          when: The customer complains, or asks for a member of staff.
          steps:
            - email:
                id: ticket
                connection: mail
                to: staff@lamps.example
                subject: "A customer needs you: {{ input }}"
                body: "{% for turn in history %}{{ turn.role }}: {{ turn.content }}\n{% endfor %}user: {{ input }}"
                stub: queued
            - reply: {text: "I have passed this to our staff, who reply within one working day."}
        - id: other
          name: Off topic
          default: true
          steps:
            - reply: {text: "Sorry, I can only help with our lamps and your orders.", outcome: fallback}
