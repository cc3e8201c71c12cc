"""A web service around an agent. With LLM_* set, run: uvicorn examples.service:app"""

from contextlib import asynccontextmanager
from datetime import date

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

from agent import Agent, tool
from agent.backends import from_env


@tool
def days_between(first: date, last: date) -> int:
    """The number of days from one date to another."""
    return (last - first).days


class Question(BaseModel):
    text: str


class Answer(BaseModel):
    days: int
    explanation: str


@asynccontextmanager
async def lifespan(app: FastAPI):
    app.state.backend = from_env()  # one for all requests, so that they share its connections
    yield
    await app.state.backend.aclose()


app = FastAPI(lifespan=lifespan)


@app.post("/ask")
async def ask(question: Question) -> Answer:
    agent = Agent(app.state.backend, [days_between], max_seconds=120)  # one for each conversation
    result = await agent.arun(question.text, output=Answer)
    if result.output is None:
        raise HTTPException(502, result.end.message)
    return result.output
