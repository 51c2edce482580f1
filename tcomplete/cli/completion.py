import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that lets a shell complete commands, options, methods and presets.

    \b
    tcomplete completion bash > ~/.local/share/bash-completion/completions/tcomplete
    tcomplete completion zsh >> ~/.zshrc
    tcomplete completion fish > ~/.config/fish/completions/tcomplete.fish
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "tcomplete", "_TCOMPLETE_COMPLETE").source())
