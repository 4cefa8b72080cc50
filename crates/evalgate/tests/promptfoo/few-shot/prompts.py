def with_example(context):
    turns = [("user", f"Is there {context['vars']['example']}?"), ("assistant", "No."), ("user", "Why not?")]
    return [{"role": role, "content": content} for role, content in turns]
