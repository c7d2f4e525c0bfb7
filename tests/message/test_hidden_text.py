"""What HTML and CSS hide is no part of the text, and what they show is never lost."""

import pytest
from reading import HEADER, mail, multipart, named, part, seen_and_unseen, words


def page(html):
    return mail(html, "text/html")


def assert_hides(html):
    """It has the word `secret`."""
    raw = page(f"<p>before</p>{html}<p>after</p>")
    assert words(raw) == ["before", "after"]
    seen, unseen = seen_and_unseen(raw)
    assert "secret" in unseen - seen
    assert "hidden-text" in named("trick", raw)


def assert_shows(html):
    raw = page(f"<p>before</p>{html}<p>after</p>")
    assert words(raw) == ["before", "secret", "after"]
    assert "hidden-text" not in named("trick", raw)


HIDING = r"""
display:none
 DISPLAY : NoNe ;
display:none!important;display:block
display:none ! IMPORTANT
line-height:0
line-height:0.01em
line-height:1px
font:400 14px/0 Arial
height:0.001em
max-height:.1px
position:absolute;z-index:-1
position:relative;z-index:-9999
display:block;display:none
display:none;display:nonsense
display:/* a; b */none
d\69splay:n\00006f ne
font-family:'a;b';display:none
background:url(a;b);display:none
visibility:hidden
visibility:collapse
opacity:0
opacity:.0
opacity:0%
opacity:-1
opacity:0.04
opacity:1e-3
opacity:calc(1 - 1)
filter:opacity(0)
font-size:0
font-size:0.0em
font-size:+0PX
font-size:1px
font-size:2pt
font-size:1%
font-size:.1rem
font-size:0.5mm
font-size:0.01in
font-size:0.1vw
font-size:0dvh
font-size:calc(2px*0)
font-size:calc(16px - (3 * 5px))
font-size:calc(-1px)
font-size:min(1px, 2em)
font-size:clamp(0px, 9em, 1px)
font:0/0 a
font:italic 700 1px/2 Arial
color:#fff
color:#FEFEFE
color:ffffff
color:White
color:snow
color:transparent
color:#0000
color:#00000001
color:rgb(255,255,255)
color:rgb(100% 100% 100%)
color:rgba(0, 0, 0, 0)
color:rgb(0 0 0 / 1%)
color:hsl(0,0%,100%)
color:hsl(120deg 100% 25%);background:green
color:hsl(.5turn 100% 50%);background:cyan
color:#123;background-color:#112234
color:red;background:currentColor
background:#000
background:black none repeat
-webkit-text-fill-color:transparent
height:0;overflow:hidden
max-height:0px;overflow-y:hidden
width:1px;height:1px;overflow:hidden
max-width:0;overflow:clip
position:absolute;left:-9999px
position:fixed;top:-100em
position:relative;right:200%
position:relative;right:9999px;left:auto
position:relative;left:initial;right:9999px
position:relative;left:-9999px;right:1px
position:relative;top:-9999px;bottom:-1px
position:absolute;inset:auto 9999px auto auto
position:absolute;inset:auto auto 9999px
position:absolute;inset:0;left:-9999px
margin-left:-200cm
margin:0 0 0 -5000px
text-indent:-9999px
position:absolute;clip:rect(0,0,0,0)
position:absolute;clip:rect(1px 1px 1px 1px)
clip-path:inset(50%)
clip-path:circle(0)
transform:scale(0)
transform:translateX(-9999px)
scale:0
block-size:0;overflow:clip
max-inline-size:0;overflow:hidden
content-visibility:hidden
zoom:0.01
zoom:5%
position:absolute;top:-100vh
position:absolute;top:-999px
position:absolute;left:-200vw
position:fixed;bottom:100dvh
position:absolute;inset:-100vmax auto auto 0
position:absolute;inset-inline-start:-9999em
margin-block-start:-100vh
transform:translateY(-100vh)
""".strip().splitlines()

SHOWING = """
display:block
display:none;display:block
display:block!important;display:none
display:none none
display:nonesuch
x-display:none
/*display:none*/
font-family:'a;display:none;'
background:url(a;display:none;)
visibility:visible
opacity:.5
opacity:50%
font-size:9px
font-size:0.8em
font-size:.7rem
font-size:10pt
font-size:80%
font-size:-1px
font-size:xx-small
font-size:calc(1em + 1vw)
font-size:clamp(14px, 0.1vw, 20px)
font-size:max(0px, 12px)
font:400 14px/1.2 Arial
line-height:1
line-height:80%
line-height:normal
z-index:-1
position:relative;z-index:2
height:1px
color:#999
color:yellow
color:#fff;background:#036
color:#fff;background-color:003366
color:#fff;background:url(a.png)
color:#fff;background:linear-gradient(red, blue)
color:#fff;background-color:rgba(0,0,0,.6)
color:#fff;background:var(--brand)
color:#fff;text-shadow:0 0 2px #000
color:var(--ink)
background:transparent
height:0
overflow:hidden
max-height:200px;overflow:hidden
height:0;overflow:hidden;padding-bottom:56%
left:-9999px
margin:0 auto
margin-left:-20px
clip:rect(0,0,0,0)
transform:scale(1.1)
mso-hide:all
zoom:1
zoom:0
zoom:-1
zoom:80%
zoom:.01;zoom:normal
zoom:8;font-size:2px
position:absolute;inset:0
position:relative;top:-10vh
position:relative;left:50%;margin-left:-50vw
position:relative;left:50%;right:50%;margin-left:-50vw;margin-right:-50vw
position:relative;right:9999px;left:0
position:relative;left:0;right:9999px
position:relative;top:0;bottom:9999px
position:relative;right:9999px;right:0
position:relative;inset:0 9999px 9999px 0
""".strip().splitlines()

WAYS = {
    "inline": '<div style="{}">secret</div>',
    "rule": "<style>.a{{{}}}</style><div class=a><b>secret</b></div>",
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("style", HIDING)
def test_a_style_that_hides(style, way):
    assert_hides(WAYS[way].format(style))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("style", SHOWING)
def test_a_style_that_does_not(style, way):
    assert_shows(WAYS[way].format(style))


@pytest.mark.parametrize(
    "html",
    [
        "<div hidden>secret</div>",
        "<SPAN HIDDEN='false'>secret</SPAN>",
        "<div style=display:none>secret</div>",
        "<div\nstyle\n=\n'display:\nnone'>secret</div>",
        "<div/style='display:none'/>secret</div>",
        "<div title='>'style='display:none'>secret</div>",
        "<div style='&#100;isplay&colon;n&#x6f;ne'>secret</div>",
        "<div style='display:none' style='display:block'>secret</div>",
        "<div hidden><div></div>secret</div>",
        "<div hidden></span></p></td>secret</div>",
        "<div hidden><p style='display:block'>secret</p></div>",
        "<div style='opacity:0'><p style='opacity:1'>secret</p></div>",
        "<div style='opacity:.2'><p style='opacity:.2'>secret</p></div>",
        "<div style='font-size:0'><p style='font-size:2em'>secret</p></div>",
        "<div style='font-size:40%'><p style='font-size:40%'>secret</p></div>",
        "<div style='color:#fff'><p style='color:inherit'>secret</p></div>",
        "<div style='background:navy'><p><font color=navy>secret</font></p></div>",
        "<font color=white>secret</font>",
        "<font color='FFFFFF'>secret</font>",
        "<table bgcolor=#000><tr><td>secret</table>",
        "<table><tr hidden><td>secret<tr><td></table>",
        "<p><font color=white></p><p>secret</font>",
        "<a href=x style='color:#fff'>secret</a>",
        "<svg><text opacity=0>secret</text></svg>",
        "<svg><g display=none><text>secret</text></g></svg>",
        "<svg><text font-size=0>secret</text></svg>",
        "<template style='display:block'>secret</template>",
        "<dialog>secret</dialog>",
        "<div>" * 20_000 + "<div hidden>secret</div>",
    ],
    ids=lambda html: html[-60:],
)
def test_markup_that_hides(html):
    assert_hides(html)


@pytest.mark.parametrize(
    "html",
    [
        "<img src=x alt=secret hidden>",
        "<img src=x alt=secret width=1 height=1>",
        "<img src=x alt=secret style='width:0'>",
        "<input type=hidden alt=secret>",
        "<title>secret</title>",
        "<iframe style='display:block'>secret</iframe>",
        "<svg><desc>secret</desc></svg>",
    ],
)
def test_what_is_never_displayed(html):
    assert words(page(f"before {html} after")) == ["before", "after"]


@pytest.mark.parametrize(
    "html",
    [
        "<div hidden style='display:block'>secret</div>",
        "<div data-hidden aria-hidden=true title='hidden'>secret</div>",
        "<div data-style='display:none'>secret</div>",
        "<div style='visibility:hidden'><p style='visibility:visible'>secret</p></div>",
        "<div style='font-size:0'><p style='font-size:1rem'>secret</p></div>",
        "<div style='font-size:0'><p style='font:14px Arial'>secret</p></div>",
        "<div style='font-size:0'><font size=2>secret</font></div>",
        "<div style='font-size:1px'><p style='font-size:1600%'>secret</p></div>",
        "<div style='color:#fff'><p style='color:#000'>secret</p></div>",
        "<div style='color:#fff'><p style='background:#000'>secret</p></div>",
        "<div style='color:#fff'><a href=x>secret</a></div>",
        "<table bgcolor=003366><tr><td><font color=white>secret</font></table>",
        "<table><tr><td background=a.png style='color:#fff'>secret</table>",
        "<span style='height:0;overflow:hidden'>secret</span>",
        "<img hidden>secret",
        "<br style='display:none'>secret",
        "<p hidden><p>secret",
        "<ul><li hidden><li>secret</ul>",
        "<table><tr><td hidden><td>secret</table>",
        "<table hidden>secret</table>",
        "<div><span hidden></div>secret",
        "<td hidden>secret",
        "<title><div hidden></title>secret",
        "<title><style></title>secret",
        "<textarea><!--</textarea>secret<!-- -->",
        "<script>'<div hidden>'</script>secret",
        "<!-- <div hidden> -->secret",
        "<svg><style/><title/><g hidden/><text>secret</text></svg>",
        "<svg style='display:none'/>secret",
        "<svg><text><![CDATA[secret]]></text></svg>",
        "<noscript>secret</noscript>",
        "<img src=x alt='s&#101;cret'>",
        "<input type=IMAGE alt=secret>",
    ],
)
def test_markup_that_does_not(html):
    assert_shows(html)


TARGET = "<div id=top class='x outer'><p class=' a\tb ' id=it lang=en>secret</p></div>"


@pytest.mark.parametrize(
    "sheet",
    [
        ".b{display:none}",
        "#it{display:none}",
        "P.a.b{display:none}",
        "h1, .b , h2{display:none}",
        "div p{display:none}",
        "#top>.a{display:none}",
        ".outer *{display:none}",
        "[lang]{display:none}",
        "p[lang='en']{display:none}",
        r".\61{display:none}",
        "<!-- .a{display:none} -->",
        "/* } */ .a{display:none",
        "@import url(a.css); @font-face{font-family:a} .a{display:none}",
        "@media screen{.a{display:none}}",
        "@media all and (min-width:1px){.a{display:none}}",
        "#it{display:none} .a.b{display:block}",
        ".a{display:block} .b{display:none}",
        ".a{display:none!important} #it{display:block}",
        ".a{display:none} .a:hover{display:block} @media print{.a{display:block}}",
        ".outer{background:#333} .a{color:#333}",
        "".join(f".c{i}{{color:red}}" for i in range(5000)) + ".a{font-size:0}",
    ],
    ids=lambda sheet: sheet[-60:],
)
def test_rules_that_hide_wherever_they_stand(sheet):
    assert_hides(f"<style>{sheet}</style>{TARGET}")
    assert_hides(f"{TARGET}<STYLE type='text/css' media=all>{sheet}</STYLE>")


@pytest.mark.parametrize(
    "sheet",
    [
        "<style>.ab, .c, #a, span.a, .a.c, .c .a, body>.a{display:none}</style>",
        "<style>.a:hover, .a::before{display:none}</style>",
        "<style>.a:not(.b){display:none}</style>",
        "<style>.a{display:none} #it{display:block}</style>",
        "<style>.a{display:none} @media (max-width:600px){.a{display:block!important}}</style>",
        "<style>@media (max-width:600px){.a{display:none}}</style>",
        "<style>@media print{.a{display:none}}</style>",
        "<style>@media (prefers-color-scheme:dark){.a{color:#fff}}</style>",
        "<style>/* .a{display:none} */</style>",
        "<style>.a{color:#fff} .outer{background:#222}</style>",
        "<style media=print>.a{display:none}</style>",
        "<style type=text/plain>.a{display:none}</style>",
        "<template><style>.a{display:none}</style></template>",
        "<!--[if mso]><style>.a{display:none}</style><![endif]-->",
        "<script><style>.a{display:none}</style></script>",
    ],
)
def test_rules_that_do_not(sheet):
    assert_shows(sheet + TARGET)


def test_the_colours_of_the_body_hold_for_the_whole_page():
    assert words(page("<body bgcolor=black text=white>one <font color=black>two")) == ["one"]
    assert words(page("<style>body{background:#111;color:#eee}</style>one")) == ["one"]


@pytest.mark.parametrize("style", ["display:none", "font-size:0"])
def test_hidden_letters_do_not_part_a_word(style):
    assert words(page(f"lot<i style='{style}'>x y</i>tery")) == ["lottery"]


NEWSLETTER = """<!DOCTYPE html><html><head><title>Weekly</title>
<!--[if mso]><xml><o:PixelsPerInch>96</o:PixelsPerInch></xml><![endif]-->
<style>body{margin:0;background:#f4f4f4} .small{display:none;max-height:0;overflow:hidden}
u + #body a{color:inherit} .band{background-color:#14324f} .band p{color:#fff}
@media only screen and (max-width:480px){.wide{display:none!important}
.small{display:block!important;max-height:none!important}}
@media (prefers-color-scheme:dark){p{color:#fff!important}}</style></head>
<body id=body><div style="display:none;font-size:1px;mso-hide:all">teaser&nbsp;&zwnj;</div>
<table role=presentation><tr><td style="font-size:0;line-height:0">
<!--[if mso]><table><tr><td><![endif]--><div style="display:inline-block;font-size:14px"
>left</div><div style="display:inline-block"><table><tr><td style="font:16px/1.4 Arial"
>right</td></tr></table></div></td></tr>
<tr><td class=band><p>banner</p></td></tr><tr><td height=20 style="font-size:1px">&nbsp;</td></tr>
<tr><td class=wide>desktop<td><div class=small>phone</div>
<tr><td bgcolor="#d93025"><!--[if !mso]><!--><a href="https://example.org/"
style="color:#ffffff;mso-hide:all">button</a><!--<![endif]--></td></tr>
<tr><td style="color:#aaaaaa;font-size:10px"><img src=logo.png alt=logo width=120>footer
</table><img src=open.gif width=1 height=1 alt=""></body></html>"""


def test_a_newsletter_loses_only_its_preheader():
    expected = "left right banner desktop phone button logo footer"
    assert words(page(NEWSLETTER)) == expected.split()


@pytest.mark.parametrize(
    "filler",
    ["&nbsp;&zwnj;", "\u2800\u3164 ", "<b></b>", "<!-- ham -->", "<i hidden>ham</i>", "\u034f\n"],
)
def test_filler_uses_up_nothing(filler):
    assert seen_and_unseen(page(filler * 30_000 + " cheap loans"))[0] == {"cheap", "loans"}


PLAIN, HTML = part("plain"), part("<p>page", "text/html")
INVITATION = part("BEGIN:VCALENDAR\nSUMMARY:event\n", "text/calendar")


@pytest.mark.parametrize(
    ("parts", "seen", "unseen"),
    [
        ([PLAIN, HTML], "page", "plain"),
        ([HTML, PLAIN], "page plain", ""),
        ([PLAIN, multipart(HTML, boundary="c", kind="related")], "page", "plain"),
        ([PLAIN, HTML, part("other", "text/x-unknown")], "page", "plain other"),
        ([PLAIN, part("<p>&nbsp;", "text/html")], "plain", ""),
        ([PLAIN, HTML, INVITATION], "page event", "plain"),
    ],
)
def test_alternatives(parts, seen, unseen):
    raw = HEADER + multipart(*parts, kind="alternative")
    assert seen_and_unseen(raw) == (set(seen.split()), set(unseen.split()))


@pytest.mark.parametrize(
    "html",
    [
        "<sup style='line-height:0'>secret</sup>",
        "<div style='line-height:0'><span style='line-height:20px'>secret</span></div>",
        "<div style='line-height:0'><img src=x alt=secret></div>",
        "<div style='line-height:0'><a href=x>secret</a></div>",
    ],
)
def test_flat_lines_as_newsletters_use_them(html):
    assert_shows(html)


def test_in_lines_from_right_to_left_the_right_offset_holds():
    html = "<div dir=rtl><p style='position:relative;{}'>secret</p></div>"
    assert_hides(html.format("left:0;right:9999px"))
    assert_shows(html.format("right:0;left:-9999px"))
