//! Line icons on a grid of 16. They decorate a label and never replace one.

use maud::{Markup, Render, html};

#[derive(Debug, Clone, Copy)]
pub enum Icon {
    Agent,
    Box,
    Card,
    Check,
    Cross,
    Globe,
    Grid,
    Hammer,
    Home,
    List,
    Play,
    Plug,
    Plus,
    Pulse,
    Server,
    Shield,
    Sliders,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let path = match self {
            Self::Agent => "M2.5 5h11v8.5h-11zM8 5V2M6 8.5v1.5M10 8.5v1.5",
            Self::Box => "M8 1.5l6 3v7l-6 3-6-3v-7zM2 4.5l6 3 6-3M8 7.5v7",
            Self::Card => "M1.5 3.5h13v9h-13zM1.5 6.5h13M4 10h2.5",
            Self::Check => "M3.5 8.5l3 3 6-7",
            Self::Cross => "M4.5 4.5l7 7M11.5 4.5l-7 7",
            Self::Globe => {
                "M8 2a6 6 0 100 12A6 6 0 008 2c-3.5 3-3.5 9 0 12 3.5-3 3.5-9 0-12M2 8h12"
            }
            Self::Grid => "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
            Self::Hammer => "M8.5 1.5l6 6-2.5 2.5-6-6zM9 7l-7 7",
            Self::Home => "M2.5 7L8 2l5.5 5v7h-11zM6.5 14v-4h3v4",
            Self::List => "M2.5 4h11M2.5 8h11M2.5 12h7",
            Self::Play => "M4.5 2.5l9 5.5-9 5.5z",
            Self::Plug => "M6 1.5v3M10 1.5v3M4 4.5h8V7a4 4 0 01-8 0zM8 11v3.5",
            Self::Plus => "M8 3v10M3 8h10",
            Self::Pulse => "M1.5 8h3l2-5 3 10 2-5h3",
            Self::Server => "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75H5M4.5 11.25H5",
            Self::Shield => {
                "M8 1.5l5.5 2V8c0 3-2.5 5.5-5.5 6.5C5 13.5 2.5 11 2.5 8V3.5zM6 8l1.5 1.5 3-3.5"
            }
            Self::Sliders => "M2 4.5h12M2 11.5h12M10.5 2.5v4M5.5 9.5v4",
        };
        html! { svg.icon viewBox="0 0 16 16" aria-hidden="true" { path d=(path) {} } }
    }
}
